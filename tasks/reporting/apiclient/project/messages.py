from urllib.parse import urlencode


def build_url(base, path, query):
    url = f"{base.rstrip('/')}/{path.lstrip('/')}"
    return f"{url}?{urlencode(query)}" if query else url


def build_headers(token, extra={}):
    extra.setdefault("Accept", "application/json")
    if token:
        extra["Authorization"] = f"Bearer {token}"
    return extra
