from barncast.farms.settings import checked_name


def test_a_name_is_the_same_however_its_accents_are_saved():
    assert checked_name("Ve\N{COMBINING ACUTE ACCENT}ra") == "V\N{LATIN SMALL LETTER E WITH ACUTE}ra"
