"""A column's formulas, `follows` and `only_if`, as sentences for those who sign off the rules."""

import ast

from recourse_bandit.advice.values import show
from recourse_bandit.levers.syntax import parse
from recourse_bandit.schema.features import Feature
from recourse_bandit.schema.schema import Schema

_RELATIONS: dict[type, str] = {
    ast.Lt: "below ", ast.LtE: "at most ", ast.Gt: "above ", ast.GtE: "at least ",
    ast.Eq: "", ast.NotEq: "other than ",
}  # fmt: skip
_FALLS: dict[type, str] = {
    ast.Lt: "less than", ast.LtE: "at most", ast.Gt: "more than", ast.GtE: "at least",
}  # fmt: skip
# Each sign, and how tightly it binds.
_SIGNS: dict[type, tuple[str, int]] = {
    ast.Add: ("plus", 1), ast.Sub: ("minus", 1), ast.Mult: ("times", 2),
    ast.Div: ("divided by", 2), ast.Pow: ("to the power of", 3),
}  # fmt: skip
_TIGHTEST = 4
_CALLS = {
    "was": "{} before the plan",
    "growth": "the factor by which {} changes",
    "months": "the plan's length in months",
    "min": "the lower of {}",
    "max": "the higher of {}",
    "abs": "the size of {}",
    "round": "{}, rounded",
    "floor": "{}, rounded down",
    "log": "the logarithm of {}",
    "sqrt": "the square root of {}",
}


def formulas_in_words(feature: Feature, schema: Schema) -> list[str]:
    """The formulas must be sound, as those of a deployment are."""
    settings, said = feature.settings, []
    if settings.only_if and settings.is_lever:
        said += _Words(schema).requirements(parse(settings.only_if))
    if settings.follows:
        value = _Words(schema, gives=feature).value(parse(settings.follows), like=feature)
        said.append(f"When a plan moves other values, it becomes {value}.")
    return said


class _Words:
    def __init__(self, schema: Schema, gives: Feature | None = None) -> None:
        self._schema, self._gives = schema, gives

    def requirements(self, node: ast.expr) -> list[str]:
        """`not` is never folded into its comparison, since a blank makes both of them false."""
        match node:
            case ast.BoolOp(op=ast.And(), values=parts):
                return [sentence for part in parts for sentence in self.requirements(part)]
            case ast.UnaryOp(op=ast.Not(), operand=bar):
                return [f"Not advised if {self._condition(bar)}."]
            case ast.BoolOp(op=ast.Or(), values=[first, second]) if not (
                isinstance(first, ast.BoolOp) or isinstance(second, ast.BoolOp)
            ):
                for one, other in (first, second), (second, first):
                    if isinstance(one, ast.UnaryOp) and isinstance(one.op, ast.Not):
                        where, rules = self._condition(one.operand), self.requirements(other)
                        return [f"If {where}, it is {rule[0].lower()}{rule[1:]}" for rule in rules]
        return [f"Advised only if {self._condition(node)}."]

    def value(self, node: ast.expr, like: Feature | None = None, binding: int = 0) -> str:
        """A constant takes the unit of `like`. A looser part than `binding` gets brackets."""
        match node:
            case ast.Constant(value=str() | int() | float() as constant):
                return show(like, constant) if like else f"{constant:,.12g}"
            case ast.Name(id=name):
                return "its present value" if self._is_own(node) else self._feature(name).label
            case ast.Call(func=ast.Name(id="was"), args=[column]) if self._is_own(column):
                return self.value(column)
            case ast.Call(func=ast.Name(id=function), args=arguments):
                is_choice = function in ("min", "max")
                inner = 0 if is_choice else _TIGHTEST
                parts = [self.value(each, like if is_choice else None, inner) for each in arguments]
                said = _CALLS[function].format(" and ".join(parts))
                own = _TIGHTEST if function in ("was", "months") else 0
            case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=2)):
                said, own = f"the square of {self.value(left, binding=_TIGHTEST)}", 3
            case ast.BinOp(left=left, op=op, right=right):
                sign, own = _SIGNS[type(op)]
                before = self.value(left, binding=own + isinstance(op, ast.Pow))
                said = f"{before} {sign} {self.value(right, binding=own + 1)}"
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                said, own = f"minus {self.value(operand, binding=_TIGHTEST)}", 1
            case ast.IfExp(test=test, body=body, orelse=other):
                said = f"{self.value(body, like, 1)} if {self._condition(test)}"
                said, own = f"{said}, and otherwise {self.value(other, like)}", 0
            case _:
                said, own = f"1 if {self._condition(node)}, and otherwise 0", 0
        return f"({said})" if own < binding else said

    def _condition(self, node: ast.expr, is_inside: bool = False) -> str:
        match node:
            case ast.BoolOp(op=op, values=values):
                word = " and " if isinstance(op, ast.And) else " or "
                said = word.join(self._condition(each, is_inside=True) for each in values)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                said = f"it is not known that {self._condition(operand, is_inside=True)}"
            case ast.Compare(left=left, ops=ops, comparators=rights):
                said = " and ".join(map(self._comparison, [left, *rights], ops, rights))
                is_inside = is_inside and len(ops) > 1
            case _:
                return self._comparison(node, ast.NotEq(), ast.Constant(0))
        return f"({said})" if is_inside else said

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> str:
        like = None
        match left:
            case ast.BinOp(
                left=ast.Call(func=ast.Name(id="was"), args=[ast.Name(id=name)]),
                op=ast.Sub(),
                right=ast.Name(id=same),
            ) if name == same and type(op) in _FALLS:
                fallen = self._feature(name)
                return (
                    f"{fallen.label} would fall by {_FALLS[type(op)]} {self.value(right, fallen)}"
                )
            case ast.Name(id=name) | ast.Call(func=ast.Name(id="was"), args=[ast.Name(id=name)]):
                like = self._feature(name)
        is_zero = isinstance(right, ast.Constant) and right.value == 0
        if like and like.is_flag and is_zero and isinstance(op, ast.Gt | ast.NotEq):
            op, right = ast.Eq(), ast.Constant(1)
        verb = "would be" if self._may_move(left) else "is"
        sides = self.value(left, binding=1), self.value(right, like, 1)
        return f"{sides[0]} {verb} {_RELATIONS[type(op)]}{sides[1]}"

    def _may_move(self, node: ast.AST) -> bool:
        """Tell whether this reads a value after the plan that differs by the plan."""
        match node:
            case ast.Name(id=name):
                settings = self._feature(name).settings
                is_open = settings.change != "frozen" and not settings.protected
                return is_open and not self._is_own(node)
            case ast.Call(func=ast.Name(id=function), args=arguments):
                return function != "was" and any(map(self._may_move, arguments))
        return any(map(self._may_move, ast.iter_child_nodes(node)))

    def _is_own(self, node: ast.AST) -> bool:
        """In its own formula, a column stands for its value before the plan."""
        return isinstance(node, ast.Name) and self._feature(node.id) is self._gives

    def _feature(self, name: str) -> Feature:
        return self._schema.features[self._schema.column(name)]
