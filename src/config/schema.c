#include "config/schema.h"

#include "base/text.h"
#include "config/keys.h"
#include "config/scalar.h"

#include <float.h>
#include <stdlib.h>

/* JSON is written here with ' for ", and is parsed to be joined to the rest. */
__attribute__((format(printf, 1, 2))) static cJSON *json_of(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    text_vset(&text, format, arguments);
    va_end(arguments);
    for (char *at = text; at && (at = strchr(at, '\''));)
        *at = '"';
    cJSON *json = cJSON_Parse(text);
    free(text);
    return json;
}

#define REF(name) "{'$ref': '#/definitions/" name "'}"
#define LIST_OF(item) "{'type': 'array', 'minItems': 1, 'items': " item "}"
#define ONE_OR_LIST(item) "'if': {'type': 'array'}, 'then': " LIST_OF(item) ", 'else': " item
#define CLOSED "'type': 'object', 'additionalProperties': false"

/* Null, everywhere, is "not given". */
static const char *const value_schemas[] = {
    [TYPE_WHOLE] = "{'type': ['integer', 'null']}",
    [TYPE_SEED] = "{'type': ['integer', 'string', 'null'], 'minimum': 0, 'pattern': '^[0-9]+$'}",
    [TYPE_DOUBLE] = "{'type': ['number', 'null']}",
    [TYPE_FLOAT] = "{'type': ['number', 'null']}",
    [TYPE_BOOL] = "{'type': ['boolean', 'null']}",
    [TYPE_WORD] = "{'enum': []}",
    [TYPE_SWITCH] = "{'enum': [false, true]}",
    [TYPE_STEPS] = "{'type': ['string', 'null']}",
    [TYPE_TEXT] = "{'type': ['string', 'number', 'null']}",
    [TYPE_PATH] = "{'type': ['string', 'null'], 'minLength': 1}",
    [TYPE_OPTIONAL] = "{'type': ['boolean', 'string', 'null'], 'minLength': 1}",
    [TYPE_SHAPE] = ("{'type': ['string', 'array', 'null'],"
                    " 'pattern': '^[1-9][0-9]*(x[1-9][0-9]*){2,4}$',"
                    " 'minItems': 3, 'maxItems': 5, 'items': {'type': 'integer', 'minimum': 1}}"),
    [TYPE_TOLERANCE] = ("{'type': ['number', 'object', 'null'],"
                        " 'additionalProperties': {'type': ['number', 'null'], 'minimum': 0}}"),
};

static void add_words(cJSON *list, const struct word *words) {
    for (const struct word *word = words; word->name; word++)
        cJSON_AddItemToArray(list, cJSON_CreateString(word->name));
    for (const struct word *word = words; word->name; word++)
        for (const char *const *alias = word->aliases; *alias; alias++)
            cJSON_AddItemToArray(list, cJSON_CreateString(*alias));
    cJSON_AddItemToArray(list, cJSON_CreateNull());
}

static cJSON *value_schema(const struct key *key) {
    cJSON *schema = json_of("%s", value_schemas[key->type]);
    bool has_range = key->min < key->max;
    if (has_range && key->min > -FLT_MAX)
        cJSON_AddNumberToObject(schema, "minimum", key->min);
    if (has_range && key->max < FLT_MAX)
        cJSON_AddNumberToObject(schema, "maximum", key->max);
    if (key->words)
        add_words(cJSON_GetObjectItem(schema, "enum"),
                  key->words + (key->type == TYPE_SWITCH ? 2 : 0));
    return schema;
}

/* A value, or a list of them. A list that begins with a number is one shape. */
static cJSON *key_schema(const struct key *key) {
    const char *is_list = key->type == TYPE_SHAPE ? ", 'items': [{'not': {'type': 'number'}}]" : "";
    cJSON *schema = json_of(
        "{'if': {'type': 'array'%s}, 'then': " LIST_OF(REF("%s")) ", 'else': " REF("%s") "}",
        is_list, key->name, key->name);
    char buffer[KEY_EXPECTED_SIZE], *description = NULL;
    text_set(&description, "%s", key->help ? key->help : key_expected(key, buffer));
    if (key->fallback)
        text_append(&description, ". Default: ", key->fallback);
    cJSON_AddStringToObject(schema, "description", description);
    free(description);
    return schema;
}

static cJSON *properties_of(const cJSON *definitions, const char *name) {
    return cJSON_GetObjectItem(cJSON_GetObjectItem(definitions, name), "properties");
}

static void add_keys(cJSON *definitions) {
    cJSON *of_case = properties_of(definitions, "case_keys");
    cJSON *of_data = properties_of(definitions, "data_keys");
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++) {
        cJSON_AddItemToObject(definitions, key->name, value_schema(key));
        cJSON_AddItemToObject(of_case, key->name, key_schema(key));
        if (key->alias)
            cJSON_AddItemToObject(of_case, key->alias, key_schema(key));
        if (key_in_data(key))
            cJSON_AddItemToObject(of_data, key->name + strlen(DATA_PREFIX), key_schema(key));
    }
    cJSON *beside_shape = properties_of(definitions, "no_extents");
    for (int k = KEY_N; k <= KEY_W; k++)
        cJSON_AddItemToObject(beside_shape, keys[k].name, json_of("{'type': 'null'}"));
}

// clang-format off
static const char frame[] =
    "{'$schema': 'http://json-schema.org/draft-07/schema#',"
    " 'title': 'innorm-bench config',"
    " 'description': 'One case, a list of cases, or a suite',"
    " 'if': {'type': 'object', 'anyOf': [{'required': ['cases']}, {'required': ['defaults']},"
    "                                    {'required': ['providers']}, {'required': ['description']}]},"
    " 'then': " REF("suite") ","
    " 'else': {'if': {'type': 'array'}, 'then': " LIST_OF(REF("case")) ", 'else': " REF("case_keys") "},"
    " 'definitions': {"
    "  'suite': {" CLOSED ", 'required': ['cases'], 'properties': {"
    "   '$schema': {'type': 'string'},"
    "   'name': " REF("name") ","
    "   'description': " REF("name") ","
    "   'providers': {'type': ['string', 'array', 'null'], 'minItems': 1, 'items': {'type': 'string'}},"
    "   'defaults': {'if': {'type': 'null'}, 'else': " REF("case") "},"
    "   'cases': {" ONE_OR_LIST(REF("case")) "}}},"
    "  'case': {'allOf': [" REF("case_keys") "], 'properties': {'$schema': false}},"
    "  'case_keys': {" CLOSED ","
    "   'if': {'required': ['shape'], 'properties': {'shape': {'not': {'type': 'null'}}}},"
    "   'then': " REF("no_extents") ","
    "   'properties': {'$schema': {'type': 'string'}, 'data': {" ONE_OR_LIST(REF("data")) "}}},"
    "  'no_extents': {'properties': {}},"
    "  'data': {'if': {'type': 'object'}, 'then': " REF("data_keys") ", 'else': " REF(DATA_PREFIX "kind") "},"
    "  'data_keys': {" CLOSED ", 'properties': {}}}}";
// clang-format on

bool config_print_schema(FILE *out) {
    cJSON *schema = json_of("%s", frame);
    add_keys(cJSON_GetObjectItem(schema, "definitions"));
    char *text = cJSON_Print(schema);
    cJSON_Delete(schema);
    if (!text)
        return false;
    fprintf(out, "%s\n", text);
    cJSON_free(text);
    return true;
}
