"""Files that users take away: the workbook, the plots, the model and the repro script."""
