"""One module for each format of patient or trial records, the most specific first."""

from medkin.kg.readers import hpoa, phenopackets, plain, trial_json, trial_table, trial_xml

READERS = [phenopackets, trial_json, trial_xml, hpoa, trial_table, plain]
