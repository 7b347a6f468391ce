from seedcrawl.extract.metadata import language_detector
from tests.extract.samples import GERMAN, JAPANESE


def test_the_cached_copy_answers_as_the_model_does_and_is_made_again_if_cut(tmp_path, monkeypatch):
    model, unpacked = language_detector.load_detector(), []
    monkeypatch.setattr(language_detector, "_unpacked", lambda: unpacked.append(1) or model)
    monkeypatch.setattr(language_detector.platformdirs, "user_cache_path", lambda _: tmp_path)
    load = language_detector.load_detector.__wrapped__
    load()
    copy = load()
    assert copy is not model and len(unpacked) == 1
    assert [copy.classify(text) for text in (GERMAN, JAPANESE)] == [
        model.classify(text) for text in (GERMAN, JAPANESE)
    ]
    next(tmp_path.glob("*/nb_pc.npy")).write_bytes(b"")
    assert load() is model and load().classify(GERMAN)[0] == "de" and len(unpacked) == 2
