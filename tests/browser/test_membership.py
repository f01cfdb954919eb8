"""The Members pages in a browser."""

import numpy as np

import dsph_explorer as de
from dsph_explorer.views.membership import sigma_text


def test_a_small_catalogue_is_led_to_the_joint_model_whose_sliders_and_exclusions_work(url, open_tab):
    tab, explorer = open_tab(url + "?source=sim:segue_1", "Members"), de.Explorer("sim:segue_1")
    tab.text("answer", "no σ plateau")
    tab.click("Open the joint model")
    tab.text("answer", sigma_text(explorer.members))
    tab.changes("sigma_posterior", "posterior", "y", lambda: tab.type("binary_fraction", "1"))
    explorer.binary_fraction = 1
    tab.text("answer", sigma_text(explorer.members))

    members, with_all = explorer.members, sigma_text(explorer.members)
    fastest = members.stars.ids[np.argmax(members.is_member * np.abs(members.stars.v_kms - members.v_sys_kms))]
    explorer.excluded = [fastest]
    tab.type("find", fastest)
    tab.text("answer", f"Without star {fastest}, {sigma_text(explorer.members)}")
    tab.text("star_spectra", fastest)
    tab.click("Exclude selected")
    tab.text("answer", f"With the 1 excluded, {with_all}")


def test_moving_m_hands_the_fits_to_the_caustics_and_a_link_hands_them_back(url, open_tab):
    tab = open_tab(url + "?source=sim:leo_2", "Members")
    tab.text("answer", "the fits use the joint model:")
    tab.press("star_mass_msun")
    tab.text("answer", "The fits use these members")
    tab.click("Use the joint model's")
    tab.text("answer", "the fits use the joint model:")


def test_a_click_on_a_rival_peak_fits_it(url, open_tab, tmp_path):
    stars, path = de.simulate("grus_2", 1, n_stars=150, n_epochs=1), tmp_path / "grus_2.csv"
    is_moved = stars.truth.is_member & (np.arange(len(stars)) % 3 == 0)
    columns = np.transpose([stars.ra_deg, stars.dec_deg, stars.v_kms - 150 * is_moved, stars.v_err_kms])
    np.savetxt(path, columns, delimiter=",", header="ra,dec,v,v_err", comments="")
    tab = open_tab(url, "Data")
    tab.upload(path)
    tab.settle()
    tab.go("Members", "Figures and peaks")
    tab.text("answer", "Another peak stands out too")
    tab.settle()
    tab.page.mouse.click(*tab.pixel("velocity_peaks", -255, 1))
    tab.text("discovery", "but Grus II is catalogued at -110")
