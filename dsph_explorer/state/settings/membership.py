"""How members are chosen, and how their profile is shown."""

from dsph_explorer.analysis.membership.field import WINDOW_KMS
from dsph_explorer.analysis.membership.find import METHODS, STAR_MASS_LIMITS_MSUN
from dsph_explorer.analysis.membership.plateau import PLATEAU_RULES
from dsph_explorer.state.settings.base import Scope, Setting, SettingGroup


class MembershipSettings(SettingGroup):
    """The choices behind `Explorer.members`."""

    star_mass_msun = Setting[float | None](
        "Star mass m (M☉)",
        None,
        "The caustic method's m, which weighs a pair's separation against its velocity difference.",
        span=(1e3, 1e8),
        valid=STAR_MASS_LIMITS_MSUN,
        log=True,
        scope=Scope.GALAXY,
    )
    method = Setting[str]("Method", "caustic", "How members are told from the foreground.", options=METHODS)
    plateau_rule = Setting[str](
        "Plateau nodes", "tolerance", "Which nodes of the main branch make the σ plateau.", options=PLATEAU_RULES
    )
    window_kms = Setting[float](
        "Velocity window ± (km/s)",
        WINDOW_KMS,
        "Methods that cut start from the stars this close to the velocity peak.",
        span=(20, 300),
        valid=(1, 1e4),
        scope=Scope.GALAXY,
    )
    v_guess_kms = Setting[float | None](
        "Velocity peak (km/s)",
        None,
        "Where the galaxy's peak is, if the automatic one is wrong.",
        span=(-400, 400),
        valid=(-1e4, 1e4),
        scope=Scope.GALAXY,
    )
    show_published = Setting[bool]("Show the paper's plain rms", True, "Draw it beside the corrected profile.")
    bins = Setting[int | None](
        "Bins", None, "Rings of the dispersion profile.", span=(1, 40), is_whole=True, scope=Scope.GALAXY
    )
