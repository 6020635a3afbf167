"""The built book's links to other sites still lead somewhere. Run with `-m internet`."""

import os
from pathlib import Path

import pytest
import requests
from bs4 import BeautifulSoup
from urllib3 import Retry

from lossbook.settings import ROOT

HTML = Path(os.environ.get("LOSSBOOK_OUT", ROOT / "_build")) / "html"
TURNS_ROBOTS_AWAY = {401, 403, 429}


@pytest.mark.internet
def test_links_to_other_sites_lead_somewhere():
    pages = (BeautifulSoup(page.read_text(), "html.parser") for page in HTML.rglob("*.html"))
    urls = {link["href"] for page in pages for link in page.select('article a[href^="http"]')}
    assert urls
    session, dead = requests.Session(), {}
    retry = Retry(total=3, backoff_factor=2, status_forcelist=[500, 502, 503, 504])
    session.mount("https://", requests.adapters.HTTPAdapter(max_retries=retry))
    for url in sorted(urls):
        try:
            with session.get(url, stream=True, timeout=30) as response:
                if response.status_code not in TURNS_ROBOTS_AWAY:
                    response.raise_for_status()
        except requests.RequestException as error:
            dead[url] = str(error)
    assert dead == {}
