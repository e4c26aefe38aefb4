class SessionStore:
    def __init__(self, lifetime=1800):
        self.lifetime = lifetime
        self.last_seen = {}

    def touch(self, token, now):
        self.last_seen[token] = now

    def is_active(self, token, now):
        return token in self.last_seen and now - self.last_seen[token] < self.lifetime

    def purge(self, now):
        """Forget the sessions that have expired, and return how many there were."""
        removed = 0
        for token in self.last_seen:
            if not self.is_active(token, now):
                del self.last_seen[token]
                removed += 1
        return removed
