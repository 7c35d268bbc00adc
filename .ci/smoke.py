"""Imports every module, and runs the main commands on generated people in the current folder."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pkgutil import walk_packages
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import skops.io
from lightgbm import LGBMClassifier
from onnx import TensorProto, helper, save
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from recourse_bandit import Deployment
from recourse_cli.main import main

KEY = "a-key-for-the-smoke-run"


def recourse(line: str, expected: int = 0) -> None:
    print(f"\n$ recourse {line}", flush=True)
    try:
        main(line.split())
    except SystemExit as stop:
        if (stop.code or 0) != expected:
            sys.exit(f"It ended with {stop.code}, not {expected}.")


def save_models(loans: pd.DataFrame) -> None:
    """The first is the model of the lender's walk-through."""
    people, good = loans.drop(columns=["repaid", "age"]), loans["repaid"] == "yes"
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["employment"]), remainder="passthrough"
    )
    model = make_pipeline(encode, HistGradientBoostingClassifier(max_depth=3, max_iter=10))
    skops.io.dump(model.fit(people, loans["repaid"]), "model.skops")
    numbers = people[["debt_to_income", "card_utilisation"]]
    XGBClassifier(n_estimators=10).fit(numbers, good).save_model("model.json")
    LGBMClassifier(n_estimators=10, verbose=-1).fit(numbers, good).booster_.save_model("model.txt")

    def column(name: str) -> object:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 1])

    negate = helper.make_node("Neg", ["debt_to_income"], ["score"])
    graph = helper.make_graph([negate], "less debt", [column("debt_to_income")], [column("score")])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "model.onnx")


@contextmanager
def listening(*command: str) -> Iterator[int]:
    """Run a server on a free loopback port, and yield the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {"RECOURSE_API_KEY": KEY}
    with subprocess.Popen([*command, "--port", str(port)], env=environment) as server:
        try:
            for _ in range(1500):
                with socket.socket() as probe:
                    if server.poll() is not None or not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            yield port
        finally:
            server.terminate()


def restore_into_redis() -> None:
    durable = "redis-server --bind 127.0.0.1 --appendonly yes --appendfsync always"
    with listening(*durable.split()) as port:
        recourse(f"import demo backup.jsonl --store redis://127.0.0.1:{port}")


def ask_the_service(person: dict[str, object]) -> None:
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}

    def call(path: str, body: object = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"http://127.0.0.1:{port}{path}", data, headers)
        return build_opener(ProxyHandler({})).open(request, timeout=120).read()

    with listening(sys.executable, "-m", "recourse_cli", "serve", "demo") as port:
        answer = json.loads(call("/v1/recommendations", {"features": person}))
        call(f"/v1/recommendations/{answer['id']}/inputs")
        for path in "/v1/status", "/metrics", "/openapi.json", "/v1/sheets/decisions":
            call(path)


for package in map(import_module, ["recourse_bandit", "recourse_analysis", "recourse_service"]):
    for module in walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
recourse("--help")
recourse("recommend", expected=2)
recourse("init absent.csv --dir none --label a --favourable b", expected=2)
recourse("demo --dir demo --no-serve")
loans = pd.read_csv("demo-customers.csv")
loans.head(1000).to_parquet("loans.parquet")
loans.head(20).to_csv("few.csv", index=False)
save_models(loans)
for kind in "skops", "json", "txt", "onnx":
    own = "--cutoff -36 --model-columns debt_to_income" if kind == "onnx" else "--cutoff 0.6"
    options = f"--label repaid --favourable yes --model model.{kind} {own}"
    recourse(f"init loans.parquet --dir {kind} {options}")
    if kind != "onnx" and not Deployment.load(kind).model.is_fast:
        sys.exit(f"model.{kind} has lost its fast form.")
    recourse(f"recommend {kind} few.csv")
recourse("notice demo few.csv")
recourse("audit demo few.csv --report audit.html")
ask_the_service(json.loads(loans.drop(columns="repaid").iloc[0].to_json()))
recourse("export demo backup.jsonl")
restore_into_redis()
