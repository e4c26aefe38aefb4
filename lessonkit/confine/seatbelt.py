"""macOS: `sandbox-exec` runs a process under a profile, in which the last rule that fits wins."""

from collections.abc import Sequence
from pathlib import Path

from lessonkit.confine.policy import Access, Policy

BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow ipc-posix-sem ipc-posix-shm system-socket)
(allow file-read* (literal "/"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))"""
DEVICES = """\
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow file-write* file-ioctl (literal "/dev/ptmx"))"""
LOOPBACK = """\
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
NETWORK = """\
(allow network*)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd"))"""
RULES = {
    Access.HIDDEN: ["deny file-read-data file-write*"],
    Access.READ: ["allow file-read-data file-read-xattr file-map-executable", "deny file-write*"],
    Access.WRITE: [
        "allow file-read-data file-read-xattr file-map-executable file-write*",
        "allow network-bind network-inbound network-outbound",  # a Unix socket in that folder
    ],
}


def wrap(command: Sequence[str], policy: Policy, folder: Path) -> list[str]:
    """The command line that runs `command` under the policy."""
    rules, parameters = [BASE], []
    for number, (path, access) in enumerate(policy.outermost_first()):
        parameters.append(f"-DPATH{number}={path}")  # So no path can be taken for a rule.
        rules += [f'({rule} (subpath (param "PATH{number}")))' for rule in RULES[access]]
    # A rule goes by the path, so hidden data would be readable once its folder had moved.
    for number, holder in enumerate(sorted({up for path in policy.data for up in path.parents})):
        parameters.append(f"-DHOLDER{number}={holder}")
        rules.append(f'(deny file-write-unlink (literal (param "HOLDER{number}")))')
    rules += [DEVICES, NETWORK if policy.network else LOOPBACK]
    for port in policy.closed_ports():
        rules.append(f'(deny network-outbound (remote ip "localhost:{port}"))')
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(rules), *parameters, "--", *command]
