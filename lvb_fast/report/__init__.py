"""What people look at: scores as a page, charts and spreadsheets, and frames as a sheet."""

from lvb_fast.report.write import write_report

__all__ = ["write_report"]
