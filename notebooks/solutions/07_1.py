import re


def frames(report):
    found = re.findall(r'File "([^"]+)", line (\d+)', report)
    return [(path, int(line)) for path, line in reversed(found) if "site-packages" not in path]
