def canonical(address):
    """One spelling for each mailbox: lower case, and without any +label."""
    local, domain = address.strip().lower().split("@")
    if "+" in local:
        local = local.split("+")[0]
    else:
        return f"{local}@{domain}"
