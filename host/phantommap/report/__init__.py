"""Pictures, printable sheets, HTML and exports."""
