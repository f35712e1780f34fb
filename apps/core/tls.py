from functools import cache
from ssl import SSLContext


@cache
def authorities() -> SSLContext:
    """Loading them takes longer than a call. SSL_CERT_FILE names a private authority."""
    import httpx

    return httpx.create_ssl_context()
