"""One page for a risk committee: the findings first, then the figures behind each."""

from collections.abc import Iterator

from recourse_analysis.committee import plots, wording
from recourse_analysis.committee.papers import Json, Papers
from recourse_analysis.committee.plots import Line
from recourse_analysis.committee.wording import MEASURES, RESULTS, VERDICTS, counted, interval
from recourse_analysis.reporting import Page

_MOST_LINES, _MOST_MONTHS = 20, 36  # in a plot
_FOUND = {"harms": "Does harm", "helps": "Helps", "only_sways_the_model": "Only sways the model"}
_CAVEATS = (
    "Ranges in brackets and lines in plots are 95% intervals. A point is a percentage point.",
    "The figures are only as good as the outcomes that were reported. If some people's outcomes "
    "are reported more faithfully than others', the figures are biased.",
    "Verdicts come from a model of the outcomes. The uplift over a control share comes from a "
    "randomised comparison, and is the firmest figure here.",
    "A gap between groups does not show its cause, nor does a lack of gaps prove fairness. This "
    "page claims no legal compliance.",
)


def committee_page(papers: Papers) -> Page:
    status = papers.status
    page = Page(
        "Does the advice work, and for whom?",
        f"The deployment {papers.name} on {papers.day.day} {papers.day:%B %Y}. "
        f"Version {status['version']}, policy {status['policy']}.",
    )
    if papers.banner:
        page.callout(papers.banner)
    known = _known(status)
    page.facts(
        {
            "Advice given": f"{_given(status):,}",
            "Known outcomes": f"{known:,}",
            "Improved so far": f"{status['improved']:,}",
            "No outcome yet": f"{_given(status) - known:,}",
            "No advice found": f"{status['no_action']:,}",
        }
    )
    if not status["recommended"] and not status["no_action"]:
        return page.callout("No advice has been given yet, so there is nothing to judge.")
    page.heading("Findings").bullets(_findings(papers))
    for section in _changes, _worth, _fairness, _over_time:
        section(page, papers)
    return page.heading("How to read this").bullets(_CAVEATS)


def _findings(papers: Papers) -> Iterator[str]:
    status, fairness, changes = papers.status, papers.fairness, papers.evidence["changes"]
    for verdict, title in _FOUND.items():
        if rows := [row for row in changes if row["verdict"] == verdict]:
            yield f"{title}: {'; '.join(wording.name_of_change(r, papers.labels) for r in rows)}."
    if unclear := sum(row["verdict"] == "unclear" for row in changes):
        yield f"More outcomes are needed to judge {unclear} of {counted(len(changes), 'change')}."
    yield from wording.differences(papers.evidence, papers.labels)
    if status["uplift"]:
        yield wording.uplift_sentence(status["uplift"])
    elif papers.evaluations:
        yield wording.evaluation_sentence(papers.evaluations[0])
    if reaches := fairness["everyone"]["reaches_approval"]:
        yield f"Of first plans, {interval(reaches)} reach approval. Any others are partial."
    if fairness["only_gaming"]:
        yield wording.gaming_sentence(fairness["only_gaming"])
    if gaps := fairness["gaps"]:
        first = " ".join(wording.gap_sentence(fairness, gap, papers.labels) for gap in gaps[:2])
        yield f"Groups differ by more than chance. {first}{' More follow below.' * (len(gaps) > 2)}"
    elif len(fairness["groups"]) > 1:
        yield "No group that can be shown differs clearly from the largest."
    else:
        yield "Groups cannot be compared yet."
    yield wording.drift_sentence(status["drift"])


def _changes(page: Page, papers: Papers) -> None:
    page.heading("Which changes truly help")
    changes = papers.evidence["changes"]
    if not papers.evidence["outcomes"] or not changes:
        page.text("No outcomes are known yet. Each kind of change is judged once they come in.")
        return
    page.text(
        "Some changes win the model over without helping the person. Each figure is for a typical "
        "person who makes this change alone."
    )
    busiest = sorted(changes, key=lambda row: -row["recommended"])[:_MOST_LINES]
    lines = [
        Line(
            wording.name_of_change(row, papers.labels),
            wording.measured_figure(row, "effect"),
            plots.VERDICT_COLOURS[row["verdict"]],
            VERDICTS[row["verdict"]],
        )
        for row in changes
        if row in busiest
    ]
    page.figure(
        plots.interval_plot(lines, "Points added to the chance of improving", is_difference=True),
        f"The effect of the {counted(len(lines), 'change')} advised most often.",
    )
    page.table(
        *wording.changes_table(papers.evidence, papers.labels),
        "A verdict rests on the outcomes of those who acted, or may have. It allows for being "
        "looked at again and again, so it asks more than that a line should miss zero. “More "
        "needed” is a rough count of the further outcomes that would settle it.",
    )


def _worth(page: Page, papers: Papers) -> None:
    page.heading("What the advice is worth").heading("Against the control share", 3)
    if uplift := papers.status["uplift"]:
        page.text(wording.uplift_sentence(uplift)).table(
            ["Arm", "Advised", "Known outcomes", "Improved so far", "Should improve in the end"],
            [_arm("Learned advice", uplift["policy"]), _arm("Easiest change", uplift["control"])],
        )
    else:
        page.text("There is no control share to compare with.")
    page.heading("Against other policies", 3).text(
        "What would other advice have earned with the same people? These estimates use the "
        "chances with which plans were drawn, and allow for outcomes still to come. That is "
        "another method than the control share's, so the two may differ by a few points."
    )
    if known := [each for each in papers.evaluations if each["estimate"] is not None]:
        lines = [Line(wording.name_of_policy(e["policy"]), e, remark=interval(e)) for e in known]
        if (logged := known[0]["logged"])["estimate"] is not None:
            lines.insert(0, Line("The real advice", logged, plots.INK, interval(logged)))
        page.figure(
            plots.interval_plot(lines, "Per cent who would improve"),
            "The share of each policy's advice that would end in an improvement. "
            f"For the real advice, with any control share, it is {interval(logged)}.",
        ).table(*wording.policies_table(known))
    if unknown := [each for each in papers.evaluations if each["estimate"] is None]:
        page.bullets(map(wording.evaluation_sentence, unknown))


def _fairness(page: Page, papers: Papers) -> None:
    fairness, labels = papers.fairness, papers.labels
    page.heading("Fairness of the advice sent")
    if column := fairness["group_by"]:
        page.text(f"The groups are by {labels.get(column, column)}.")
    else:
        page.text("No groups are set up. `group_by` under [service] names a column to compare by.")
    if fairness["gaps"]:
        page.text("These gaps to the largest group are more than chance explains:")
        page.bullets(wording.gap_sentence(fairness, gap, labels) for gap in fairness["gaps"])
    groups = [(wording.name_of_group(fairness, e["group"], labels), e) for e in fairness["groups"]]
    rows = [*groups, ("Everyone", fairness["everyone"])]
    measures = [name for name in MEASURES if any(figures[name] for _, figures in rows)]
    if groups:
        rest = f" for the first {_MOST_LINES} groups" if len(groups) > _MOST_LINES else ""
        page.figure(
            plots.groups_plot(dict(groups[:_MOST_LINES]), measures),
            f"Who got a plan, what it asked, and what came of it{rest}. Each scale is its own, "
            "and need not start at zero.",
        )
    if measures:
        page.table(
            ["Group", "People refused", *(MEASURES[name][0] for name in measures)],
            [
                [
                    group,
                    own["got_a_plan"] and own["got_a_plan"]["of"],
                    *(wording.measured(own[m], m).replace(" (", "\n(") for m in measures),
                ]
                for group, own in rows
            ],
            "A person counts once, by their first plan, except in “Improved so far”, which counts "
            "plans and rises as outcomes come in. A dash stands where too little is known.",
            totals=[len(groups)],
        )
    if results := [[group, *own["results"].values()] for group, own in groups if own["results"]]:
        page.table(["Group", *RESULTS.values()], results, "The known outcomes.")
    if fairness["hidden_groups"]:
        page.text(wording.hidden_sentence(fairness))


def _over_time(page: Page, papers: Papers) -> None:
    status, months = papers.status, papers.months[-_MOST_MONTHS:]
    page.heading("Outcomes over time").text(wording.drift_sentence(status["drift"]))
    if any(map(_given, months)):
        counts = {title: [month[result] for month in months] for result, title in RESULTS.items()}
        counts["No outcome yet"] = [_given(month) - _known(month) for month in months]
        page.figure(
            plots.months_plot([month["month"] for month in months], counts),
            "Plans by the month in which they were given. Recent months look worse than they "
            "will end, because outcomes take time.",
        )
    page.heading("How long outcomes take", 3)
    delay = status["delay"]
    page.text(
        wording.delay_sentence(delay) if delay else "Too few plans have been carried out to say."
    )
    if status["outcome_delay"]:
        page.text(wording.outcome_delay_sentence(status["outcome_delay"]))
    if delay and delay["curve"]:
        page.figure(
            plots.delay_plot(delay, status["window_days"]),
            f"The share of those plans that are reported by each day. The window is "
            f"{status['window_days']:g} days; later outcomes still count.",
        )


def _arm(name: str, arm: Json) -> list[object]:
    rate = None if arm["rate"] is None else wording.percent(arm["rate"])
    return [name, arm["recommended"], arm["outcomes"], arm["improved"], rate]


def _given(counts: Json) -> int:
    return counts["recommended"] - counts["not_shown"] - counts["replaced"]


def _known(counts: Json) -> int:
    return sum(counts[result] for result in RESULTS)
