from messages import build_headers, build_url


class Client:
    def __init__(self, base, token=None):
        self.base = base
        self.token = token

    def prepare(self, path, **query):
        return {"url": build_url(self.base, path, query), "headers": build_headers(self.token)}
