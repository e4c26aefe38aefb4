from collections import Counter


def routes(servers):
    uses = Counter(name for names in servers.values() for name in names)
    return {
        name if uses[name] == 1 else f"{server}_{name}": (server, name)
        for server, names in servers.items()
        for name in names
    }
