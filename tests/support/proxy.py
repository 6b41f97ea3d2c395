"""A real nginx in front of the service."""

import contextlib
import ssl

import httpx

from tests.support.servers import listening, make_certificate, system_program


@contextlib.contextmanager
def nginx(folder, port, prefix, api):
    """A client of a proxy that speaks TLS and is otherwise left to its defaults."""
    certificate, key = make_certificate(folder)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} ssl;
                ssl_certificate {certificate}; ssl_certificate_key {key};
                location {prefix}/ {{ proxy_pass http://127.0.0.1:{api.port}/; }}
            }}
        }}""")
    command = [system_program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    trust = {"verify": ssl.create_default_context(cafile=certificate), "trust_env": False}
    address = f"https://127.0.0.1:{port}"
    with (
        listening(command, port),
        httpx.Client(base_url=address, follow_redirects=True, timeout=60, **trust) as client,
    ):
        yield client
