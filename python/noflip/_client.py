"""The blocking client."""

from noflip._commands.answers import AnswerCommands
from noflip._commands.datasets import Datasets
from noflip._commands.jobs import Jobs
from noflip._commands.models import Models
from noflip._commands.releases import ReleaseCommands
from noflip._commands.resources import Pins, Resources, Updates
from noflip._commands.start import Start
from noflip._commands.waiting import JobCommands
from noflip._rpc.connection import Connection
from noflip._rpc.destination import Destination, File
from noflip._rpc.retries import RetryPolicy
from noflip.v1.results import Checkpoint, Pin, Update


class Client(JobCommands, ReleaseCommands, AnswerCommands):
    """A client of one noflip server, with a method for each command of the CLI.

    It connects on its first call. Threads may share it, but each process needs its own.

    The arguments up to `caller` are the CLI's global flags, and default to the same variables:
    `server` to NOFLIP_SERVER, `tls_ca` to NOFLIP_TLS_CA, and so on.

    Args:
        server: HOST:PORT, by default 127.0.0.1:8470.
        token: The token itself. `token_file` names a file that holds it.
        tls: Connect with TLS, as the next four arguments imply.
        insecure_token: Allow sending the token beyond loopback without TLS.
        caller: Who the history names, unless a token or certificate does.
        timeout: The seconds that one call may take. Jobs and transfers have no limit.
        retry_for: The seconds for which a call is repeated while the server is away or overloaded.
            A repeated write takes effect only once.
        progress: Show the progress of jobs and uploads on stderr.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        token_file: File | None = None,
        tls: bool | None = None,
        tls_ca: File | None = None,
        tls_server_name: str | None = None,
        client_cert: File | None = None,
        client_key: File | None = None,
        insecure_token: bool | None = None,
        caller: str | None = None,
        timeout: float | None = 600,
        retry_for: float = 30,
        progress: bool = True,
    ) -> None:
        destination = Destination(
            server=server,
            token=token,
            token_file=token_file,
            tls=tls,
            tls_ca=tls_ca,
            tls_server_name=tls_server_name,
            client_cert=client_cert,
            client_key=client_key,
            insecure_token=insecure_token,
            caller=caller,
        )
        self.server = destination.address
        self._connection = Connection(RetryPolicy(destination, timeout, retry_for), progress)
        self.start = Start(self._connection)
        self.models = Models(self._connection)
        self.checkpoints = Resources(self._connection, Checkpoint)
        self.updates = Updates(self._connection, Update)
        self.pins = Pins(self._connection, Pin)
        self.datasets = Datasets(self._connection)
        self.jobs = Jobs(self._connection)

    def __repr__(self) -> str:
        return f"Client({self.server!r})"

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()
