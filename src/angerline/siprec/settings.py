"""What the operator chose. `angerline siprec --help` describes each."""

from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address


@dataclass(frozen=True)
class Settings:
    host: str
    port: int
    allowed: tuple[IPv4Network | IPv6Network, ...]
    public_address: str | None
    rtp_ports: range
    caller: int
    call_id_headers: tuple[str, ...]
    max_calls: int
    idle_s: float

    def allows(self, host: str) -> bool:
        address = ip_address(host)
        return address.is_loopback or any(address in network for network in self.allowed)
