"""Write every file of a report."""

from pathlib import Path

from lvb_fast.report.markdown import render_markdown
from lvb_fast.report.page import render_page
from lvb_fast.report.spreadsheets import write_spreadsheets
from lvb_fast.scoring import score
from lvb_fast.scoring.logs import AnyPath, Logs


def write_report(
    logs: Logs,
    out: AnyPath | None = None,
    *,
    annotations: AnyPath | None = None,
    baseline: int | None = None,
    lmms_eval: bool = False,
) -> Path:
    """Write report.html, with PNG, CSV and Markdown beside it, and return the page's path.

    `out` is a folder or the page's own name. By default it is report/, inside the run's folder
    if there is just one. The other options are those of `score`.
    """
    from lvb_fast.report import charts  # Matplotlib is slow to import.

    scores = score(logs, annotations=annotations, baseline=baseline, lmms_eval=lmms_eval)
    if out is None:
        first, *others = {entry.configuration.run.path for entry in scores}
        out = first / "report" if first.is_dir() and not others else "report"
    page = Path(out) if Path(out).suffix == ".html" else Path(out) / "report.html"
    page.parent.mkdir(parents=True, exist_ok=True)

    pictures = charts.draw_all(scores)
    for name, png in pictures.items():
        page.with_name(f"{name}.png").write_bytes(png)
    write_spreadsheets(scores, page.parent)
    texts = {".md": render_markdown(scores, pictures), ".html": render_page(scores, pictures)}
    for suffix, text in texts.items():
        page.with_suffix(suffix).write_text(text, encoding="utf-8", errors="backslashreplace")
    return page
