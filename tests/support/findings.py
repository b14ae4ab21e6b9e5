"""Reading kube_doctor's result."""


def found(result, severity="error", area=None):
    """The area and cause of each finding of that severity."""
    findings = [f for f in result["findings"] if f["severity"] == severity]
    return [(f["area"], f["cause"]) for f in findings if area in {None, f["area"]}]


def about(result, area):
    return [finding for finding in result["findings"] if finding["area"] == area]


def verdict(result, area):
    """The report's first word on `area`: ok, skipped, WARNING or ERROR."""
    return next(line.split()[0] for line in result["report"] if line[9:].startswith(f"{area}:"))
