# A table is state, which one call cannot show.
CASES = []
TESTED_IN = dict.fromkeys(
    (
        "HashTableV2",
        "MutableHashTableV2",
        "MutableHashTableOfTensorsV2",
        "MutableDenseHashTableV2",
        "AnonymousHashTable",
        "AnonymousMutableHashTable",
        "AnonymousMutableHashTableOfTensors",
        "AnonymousMutableDenseHashTable",
        "InitializeTableV2",
        "InitializeTableFromTextFileV2",
        "LookupTableFindV2",
        "LookupTableInsertV2",
        "LookupTableRemoveV2",
        "LookupTableImportV2",
        "LookupTableExportV2",
        "LookupTableSizeV2",
    ),
    "ops/test_lookup_tables.py",
)
