//! The languages. Names are the GNU C Library's, by way of `pure-rust-locales`; this table holds what
//! that library lacks, and where Moment spells otherwise. A test holds each against Moment itself.

use std::sync::LazyLock;

use jiff::civil::Weekday;
use pure_rust_locales as glibc;
use regex::Regex;

use super::WeekRule;
use super::language::Counted::{self, DayOfMonth, DayOfYear, Month, Other, Week};
use super::language::{Inflection, Language, Lengths, Names};

macro_rules! names {
    ($region:ident, $list:ident) => {
        Names::of(glibc::$region::LC_TIME::$list)
    };
    // Only languages that inflect their months have these lists.
    ($region:ident, $list:ident?) => {
        Names::of(glibc::$region::LC_TIME::$list.unwrap())
    };
}

/// The library's names as they are, with what is usual in Europe.
macro_rules! language {
    ($name:literal, $region:ident) => {
        Language {
            name: $name,
            region: stringify!($region),
            is_variant: false,
            week: WeekRule::ISO,
            months: Lengths {
                long: names!($region, MON),
                short: names!($region, ABMON),
            },
            inflection: None,
            weekdays: Lengths {
                long: names!($region, DAY),
                short: names!($region, ABDAY),
            },
            shortest_weekdays: names!($region, ABDAY).each(two_letters),
            ordinal_suffix: |_, _| ".",
            parts_of_day: &[(1200, "AM"), (2400, "PM")],
            formats: ["HH:mm", "DD/MM/YYYY", "D MMMM YYYY", "LL LT", "dddd LLL"],
            short_formats: &[],
        }
    };
}

pub(super) static LANGUAGES: [Language; 27] = [
    ENGLISH,
    Language {
        formats: ["HH:mm", "DD/MM/YYYY", "D MMMM YYYY", "LL LT", "dddd, LLL"],
        ordinal_suffix: english_suffix,
        ..language!("en-gb", en_GB)
    },
    Language {
        is_variant: true,
        week: WeekRule::new(Weekday::Sunday, 3),
        formats: ["h:mm A", "DD/MM/YYYY", "D MMMM YYYY", "LL LT", "dddd, LLL"],
        ordinal_suffix: english_suffix,
        ..language!("en-au", en_AU)
    },
    Language {
        name: "en-ca",
        region: "en_CA",
        is_variant: true,
        formats: ["h:mm A", "YYYY-MM-DD", "MMMM D, YYYY", "LL LT", "dddd, LLL"],
        ..ENGLISH
    },
    CZECH,
    Language {
        formats: [
            "HH:mm",
            "DD.MM.YYYY",
            "D. MMMM YYYY",
            "LL LT",
            "dddd [d.] LL [kl.] LT",
        ],
        ..language!("da", da_DK)
    },
    GERMAN,
    Language {
        name: "de-at",
        region: "de_AT",
        is_variant: true,
        months: Lengths {
            long: names!(de_AT, MON),
            short: names!(de_AT, ABMON)
                .each(dotted)
                .except(GERMAN_WHOLE_MONTHS),
        },
        ..GERMAN
    },
    SPANISH,
    Language {
        name: "es-mx",
        region: "es_MX",
        is_variant: true,
        week: WeekRule::new(Weekday::Sunday, 3),
        ..SPANISH
    },
    FRENCH,
    Language {
        name: "fr-ca",
        region: "fr_CA",
        is_variant: true,
        week: WeekRule::US,
        ordinal_suffix: french_suffix,
        formats: ["HH:mm", "YYYY-MM-DD", "D MMMM YYYY", "LL LT", "dddd LLL"],
        ..FRENCH
    },
    INDONESIAN,
    Language {
        ordinal_suffix: |_, _| "º",
        ..language!("it", it_IT)
    },
    JAPANESE,
    KOREAN,
    NORWEGIAN,
    DUTCH,
    POLISH,
    PORTUGUESE,
    BRAZILIAN,
    RUSSIAN,
    SWEDISH,
    TURKISH,
    UKRAINIAN,
    CHINESE,
    TAIWANESE,
];

static AFTER_DAY: LazyLock<Regex> = LazyLock::new(|| pattern(r"D[oD]?(\[[^\[\]]*\]|\s)+MMM"));
static AFTER_CZECH_DAY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"D[o.]?(\[[^\[\]]*\]|\s)+MMMM"));
static AFTER_POLISH_DAY: LazyLock<Regex> = LazyLock::new(|| pattern(r"D\.? MMMM"));
static BETWEEN_HYPHENS: LazyLock<Regex> = LazyLock::new(|| pattern("-MMM-"));

const ENGLISH: Language = Language {
    week: WeekRule::US,
    formats: ["h:mm A", "MM/DD/YYYY", "MMMM D, YYYY", "LL LT", "dddd, LLL"],
    ordinal_suffix: english_suffix,
    ..language!("en", en_US)
};

const CZECH_SHORT_MONTHS: Names = names!(cs_CZ, ABMON).except(&[("čen", "čvn"), ("čec", "čvc")]);
const CZECH: Language = Language {
    months: Lengths {
        long: names!(cs_CZ, ALT_MON?),
        short: CZECH_SHORT_MONTHS,
    },
    inflection: Some(Inflection {
        when: &AFTER_CZECH_DAY,
        months: Lengths {
            long: names!(cs_CZ, MON),
            short: CZECH_SHORT_MONTHS,
        },
    }),
    weekdays: Lengths {
        long: names!(cs_CZ, DAY).each(str::to_lowercase),
        short: names!(cs_CZ, ABDAY).each(str::to_lowercase),
    },
    shortest_weekdays: names!(cs_CZ, ABDAY).each(str::to_lowercase),
    formats: ["H:mm", "DD.MM.YYYY", "D. MMMM YYYY", "LL LT", "dddd LLL"],
    short_formats: &[("l", "D. M. YYYY")],
    ..language!("cs", cs_CZ)
};

const GERMAN_WHOLE_MONTHS: &[(&str, &str)] = &[
    ("Mär", "März"),
    ("Mai", "Mai"),
    ("Jun", "Juni"),
    ("Jul", "Juli"),
];
const GERMAN: Language = Language {
    months: Lengths {
        long: names!(de_DE, MON),
        short: names!(de_DE, ABMON)
            .each(dotted)
            .except(GERMAN_WHOLE_MONTHS),
    },
    weekdays: Lengths {
        long: names!(de_DE, DAY),
        short: names!(de_DE, ABDAY).each(dotted),
    },
    formats: ["HH:mm", "DD.MM.YYYY", "D. MMMM YYYY", "LL LT", "dddd, LLL"],
    ..language!("de", de_DE)
};

const SPANISH: Language = Language {
    months: Lengths {
        long: names!(es_ES, MON),
        short: names!(es_ES, ABMON).each(dotted),
    },
    inflection: Some(Inflection {
        when: &BETWEEN_HYPHENS,
        months: language!("es", es_ES).months,
    }),
    weekdays: Lengths {
        long: names!(es_ES, DAY),
        short: names!(es_ES, ABDAY).each(dotted),
    },
    ordinal_suffix: |_, _| "º",
    formats: [
        "H:mm",
        "DD/MM/YYYY",
        "D [de] MMMM [de] YYYY",
        "LL LT",
        "dddd, LLL",
    ],
    ..language!("es", es_ES)
};

const FRENCH: Language = Language {
    months: Lengths {
        long: names!(fr_FR, MON),
        short: names!(fr_FR, ABMON).except(&[("avril", "avr.")]),
    },
    ordinal_suffix: |number, counted| match (number, counted) {
        (2.., DayOfMonth) => "",
        _ => french_suffix(number, counted),
    },
    ..language!("fr", fr_FR)
};

const INDONESIAN: Language = Language {
    week: WeekRule::US,
    shortest_weekdays: Names::of(&["Mg", "Sn", "Sl", "Rb", "Km", "Jm", "Sb"]),
    ordinal_suffix: |_, _| "",
    parts_of_day: &[
        (1100, "pagi"),
        (1500, "siang"),
        (1900, "sore"),
        (2400, "malam"),
    ],
    formats: [
        "HH.mm",
        "DD/MM/YYYY",
        "D MMMM YYYY",
        "LL [pukul] LT",
        "dddd, LLL",
    ],
    ..language!("id", id_ID)
};

const JAPANESE: Language = Language {
    week: WeekRule::US,
    ordinal_suffix: |_, counted| match counted {
        Week | Month | Other => "",
        _ => "日",
    },
    parts_of_day: &[(1200, "午前"), (2400, "午後")],
    formats: ["HH:mm", "YYYY/MM/DD", "YYYY年M月D日", "LL LT", "LL dddd LT"],
    short_formats: &[("l", "L"), ("llll", "LL(ddd) LT")],
    ..language!("ja", ja_JP)
};

const KOREAN: Language = Language {
    week: WeekRule::US,
    ordinal_suffix: |_, counted| by_unit(counted, ["일", "주", "월"]),
    parts_of_day: &[(1200, "오전"), (2400, "오후")],
    formats: [
        "A h:mm",
        "YYYY.MM.DD.",
        "YYYY년 MMMM D일",
        "LL LT",
        "LL dddd LT",
    ],
    short_formats: &[("l", "L"), ("llll", "LLLL")],
    ..language!("ko", ko_KR)
};

const NORWEGIAN: Language = Language {
    months: Lengths {
        long: names!(nb_NO, MON),
        short: names!(nb_NO, ABMON).except(&[("april", "apr.")]),
    },
    formats: [
        "HH:mm",
        "DD.MM.YYYY",
        "D. MMMM YYYY",
        "LL [kl.] LT",
        "dddd LLL",
    ],
    ..language!("nb", nb_NO)
};

const DUTCH: Language = Language {
    months: Lengths {
        long: names!(nl_NL, MON),
        short: names!(nl_NL, ABMON).each(dotted).except(&[("mei", "mei")]),
    },
    inflection: Some(Inflection {
        when: &BETWEEN_HYPHENS,
        months: language!("nl", nl_NL).months,
    }),
    weekdays: Lengths {
        long: names!(nl_NL, DAY),
        short: names!(nl_NL, ABDAY).each(dotted),
    },
    ordinal_suffix: |number, _| match number {
        1 | 8 | 20.. => "ste",
        _ => "de",
    },
    formats: ["HH:mm", "DD-MM-YYYY", "D MMMM YYYY", "LL LT", "dddd LLL"],
    ..language!("nl", nl_NL)
};

const POLISH: Language = Language {
    months: Lengths {
        long: names!(pl_PL, ALT_MON?),
        short: names!(pl_PL, ABMON),
    },
    inflection: Some(Inflection {
        when: &AFTER_POLISH_DAY,
        months: language!("pl", pl_PL).months,
    }),
    weekdays: Lengths {
        long: names!(pl_PL, DAY),
        short: names!(pl_PL, ABDAY).except(&[
            ("nie", "ndz"),
            ("wto", "wt"),
            ("śro", "śr"),
            ("pią", "pt"),
        ]),
    },
    shortest_weekdays: Names::of(&["Nd", "Pn", "Wt", "Śr", "Cz", "Pt", "So"]),
    formats: ["HH:mm", "DD.MM.YYYY", "D MMMM YYYY", "LL LT", "dddd, LLL"],
    ..language!("pl", pl_PL)
};

const PORTUGUESE: Language = Language {
    weekdays: Lengths {
        long: names!(pt_PT, DAY).each(|day| capitalised(&with_feira(day))),
        short: names!(pt_PT, ABDAY).each(capitalised),
    },
    shortest_weekdays: BRAZILIAN.shortest_weekdays.each(capitalised),
    ordinal_suffix: |_, _| "º",
    formats: [
        "HH:mm",
        "DD/MM/YYYY",
        "D [de] MMMM [de] YYYY",
        "LL LT",
        "dddd, LLL",
    ],
    ..language!("pt", pt_PT)
};

const BRAZILIAN: Language = Language {
    week: WeekRule::US,
    weekdays: Lengths {
        long: names!(pt_BR, DAY).each(with_feira),
        short: names!(pt_BR, ABDAY),
    },
    shortest_weekdays: Names::of(&["do", "2ª", "3ª", "4ª", "5ª", "6ª", "sá"]),
    ordinal_suffix: |_, _| "º",
    formats: [
        "HH:mm",
        "DD/MM/YYYY",
        "D [de] MMMM [de] YYYY",
        "LL [às] LT",
        "dddd, LLL",
    ],
    ..language!("pt-br", pt_BR)
};

const RUSSIAN: Language = Language {
    months: Lengths {
        long: names!(ru_RU, ALT_MON?).each(str::to_lowercase),
        short: names!(ru_RU, AB_ALT_MON?).each(dotted).except(&[
            ("фев", "февр."),
            ("мар", "март"),
            ("май", "май"),
            ("июн", "июнь"),
            ("июл", "июль"),
            ("сен", "сент."),
            ("ноя", "нояб."),
        ]),
    },
    inflection: Some(Inflection {
        when: &AFTER_DAY,
        months: Lengths {
            long: names!(ru_RU, MON),
            short: names!(ru_RU, ABMON).each(dotted).except(&[
                ("фев", "февр."),
                ("мая", "мая"),
                ("июн", "июня"),
                ("июл", "июля"),
                ("сен", "сент."),
                ("ноя", "нояб."),
            ]),
        },
    }),
    weekdays: Lengths {
        long: names!(ru_RU, DAY).each(str::to_lowercase),
        short: names!(ru_RU, ABDAY).each(str::to_lowercase),
    },
    shortest_weekdays: names!(ru_RU, ABDAY).each(str::to_lowercase),
    ordinal_suffix: |_, counted| match counted {
        Week => "-я",
        _ => east_slavic_suffix(counted),
    },
    parts_of_day: &[
        (400, "ночи"),
        (1200, "утра"),
        (1700, "дня"),
        (2400, "вечера"),
    ],
    formats: [
        "H:mm",
        "DD.MM.YYYY",
        "D MMMM YYYY г.",
        "LL, LT",
        "dddd, LLL",
    ],
    ..language!("ru", ru_RU)
};

const SWEDISH: Language = Language {
    weekdays: Lengths {
        long: names!(sv_SE, DAY),
        short: names!(sv_SE, ABDAY).except(&[("tor", "tors")]),
    },
    ordinal_suffix: |number, _| match (number % 100, number % 10) {
        (11 | 12, _) | (_, 0 | 3..) => ":e",
        _ => ":a",
    },
    formats: [
        "HH:mm",
        "YYYY-MM-DD",
        "D MMMM YYYY",
        "LL [kl.] LT",
        "dddd LLL",
    ],
    short_formats: &[("lll", "ll LT")],
    ..language!("sv", sv_SE)
};

const TURKISH: Language = Language {
    week: WeekRule::new(Weekday::Monday, 1),
    weekdays: Lengths {
        long: names!(tr_TR, DAY),
        short: names!(tr_TR, ABDAY).except(&[("Çrş", "Çar"), ("Prş", "Per"), ("Cts", "Cmt")]),
    },
    shortest_weekdays: Names::of(&["Pz", "Pt", "Sa", "Ça", "Pe", "Cu", "Ct"]),
    // The ending follows the vowel of the last word of the number.
    ordinal_suffix: |number, counted| match (number % 100, number % 10) {
        _ if matches!(counted, DayOfMonth | Counted::Weekday) => "",
        (70 | 80, _) | (_, 1 | 5 | 8) => "'inci",
        (20 | 50, _) | (_, 2 | 7) => "'nci",
        (10 | 30, _) | (_, 9) => "'uncu",
        (60 | 90, _) => "'ıncı",
        (_, 6) => "'ncı",
        _ => "'üncü",
    },
    parts_of_day: &[(1200, "ÖÖ"), (2400, "ÖS")],
    formats: ["HH:mm", "DD.MM.YYYY", "D MMMM YYYY", "LL LT", "dddd, LLL"],
    ..language!("tr", tr_TR)
};

const UKRAINIAN_SHORT_MONTHS: Names = names!(uk_UA, ABMON).except(&[
    ("кві", "квіт"),
    ("тра", "трав"),
    ("чер", "черв"),
    ("сер", "серп"),
    ("жов", "жовт"),
    ("лис", "лист"),
    ("гру", "груд"),
]);
const UKRAINIAN: Language = Language {
    months: Lengths {
        long: names!(uk_UA, ALT_MON?),
        short: UKRAINIAN_SHORT_MONTHS,
    },
    inflection: Some(Inflection {
        when: &AFTER_DAY,
        months: Lengths {
            long: names!(uk_UA, MON),
            short: UKRAINIAN_SHORT_MONTHS,
        },
    }),
    weekdays: Lengths {
        long: names!(uk_UA, DAY).each(|day| day.replace('\'', "ʼ")),
        short: names!(uk_UA, ABDAY),
    },
    ordinal_suffix: |_, counted| east_slavic_suffix(counted),
    parts_of_day: &[
        (400, "ночі"),
        (1200, "ранку"),
        (1700, "дня"),
        (2400, "вечора"),
    ],
    formats: [
        "HH:mm",
        "DD.MM.YYYY",
        "D MMMM YYYY р.",
        "LL, LT",
        "dddd, LLL",
    ],
    ..language!("uk", uk_UA)
};

const CHINESE: Language = Language {
    weekdays: Lengths {
        long: names!(zh_CN, DAY),
        short: names!(zh_CN, ABDAY).each(|day| format!("周{day}")),
    },
    ordinal_suffix: |_, counted| by_unit(counted, ["日", "周", "月"]),
    parts_of_day: &[
        (600, "凌晨"),
        (900, "早上"),
        (1130, "上午"),
        (1230, "中午"),
        (1800, "下午"),
        (2400, "晚上"),
    ],
    formats: [
        "HH:mm",
        "YYYY/MM/DD",
        "YYYY年M月D日",
        "LLAh点mm分",
        "LLddddAh点mm分",
    ],
    short_formats: &[("lll", "LL LT"), ("llll", "LLdddd LT")],
    ..language!("zh-cn", zh_CN)
};

const TAIWANESE: Language = Language {
    name: "zh-tw",
    region: "zh_TW",
    week: WeekRule::US,
    weekdays: Lengths {
        long: names!(zh_CN, DAY),
        short: names!(zh_TW, DAY),
    },
    ordinal_suffix: |_, counted| by_unit(counted, ["日", "週", "月"]),
    formats: ["HH:mm", "YYYY/MM/DD", "YYYY年M月D日", "LL LT", "LLdddd LT"],
    ..CHINESE
};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

fn dotted(name: &str) -> String {
    format!("{name}.")
}

fn two_letters(name: &str) -> String {
    name.chars().take(2).collect()
}

fn capitalised(name: &str) -> String {
    let (first, rest) = name.split_at(name.ceil_char_boundary(1));
    first.to_uppercase() + rest
}

fn with_feira(day: &str) -> String {
    let is_working_day = day.ends_with('a');
    [day, if is_working_day { "-feira" } else { "" }].concat()
}

fn english_suffix(number: i64, _: Counted) -> &'static str {
    match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    }
}

fn french_suffix(number: i64, counted: Counted) -> &'static str {
    match (number, counted) {
        (1, Week) => "re",
        (1, _) => "er",
        _ => "e",
    }
}

fn east_slavic_suffix(counted: Counted) -> &'static str {
    match counted {
        DayOfMonth => "-го",
        Other => "",
        _ => "-й",
    }
}

fn by_unit(counted: Counted, [day, week, month]: [&'static str; 3]) -> &'static str {
    match counted {
        DayOfMonth | DayOfYear | Counted::Weekday => day,
        Week => week,
        Month => month,
        Other => "",
    }
}
