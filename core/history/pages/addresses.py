"""The address of a test's page, from that of another test on the same configuration."""

from urllib.parse import quote, unquote, urlsplit


def beside(link: str, page: str, wanted: str) -> str:
    """`link` leads to the page named `page`. Gives "" if it does not end in that name."""
    try:
        parts = urlsplit(link)
    except ValueError:
        return ""
    path, ending = unquote(parts.path), f"/{page}.html"
    if not path.endswith(ending):
        return ""
    # The name is outside text, so its slashes are escaped: it cannot leave the folder.
    folder, name = quote(path.removesuffix(ending), safe="/()=,"), quote(wanted, safe="()=,")
    return parts._replace(path=f"{folder}/{name}.html", fragment="").geturl()
