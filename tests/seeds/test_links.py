import pytest

from seedcrawl.seeds.links import can_be_seed, known_site


@pytest.mark.parametrize(
    "url",
    [
        "https://a.test/login",
        "https://a.test/login?next=/story",
        "https://a.test/users/sign_in",
        "https://a.test/en-gb/account/Login.aspx",
        "https://a.test/wp-login.php",
        "https://a.test/shop/customer/login/?redirect_to=/cart",
        "https://a.test/photo.JPG?size=large",
        "https://a.test/clip.mp4",
        "https://a.test/source.tar.gz",
    ],
)
def test_login_pages_and_files_are_not_seeds(url):
    assert not can_be_seed(url)


@pytest.mark.parametrize(
    "url",
    [
        "https://a.test/",
        "https://example.zip/",
        "https://a.test/blog/login-forms-considered-harmful",
        "https://a.test/wiki/Login",
        "https://a.test/wiki/File:Goa.jpg",
        "https://a.test/view?file=goa.jpg",
        "https://bit.ly/login",
    ],
)
def test_pages_that_only_mention_them_are(url):
    assert can_be_seed(url)


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://www.example.co.uk/a", "example.co.uk"),
        ("https://t.co/abc", None),
        ("https://www.tinyurl.com/abc", None),
        ("https://youtu.be/abc", "youtube.com"),
    ],
)
def test_a_short_link_has_no_site_unless_it_can_only_lead_to_one(url, site):
    assert known_site(url) == site
