"""How each language that tree-sitter parses gives names their meaning, as queries.

| Capture    | Is |
|------------|----|
| `@scope`   | A node that holds local names |
| `@local`   | A name, or a pattern of names, that is declared in the nearest scope |
| `@var`     | The same, in the nearest function |
| `@member`  | A name that is declared in the nearest body, or else in the module |
| `@body`    | A node that holds members |
| `@link`    | A declared name that only stands for another, as an import does |
| `@key`     | A name that is never looked up |
| `@outer`   | A node that has the members of its `@inner`, as `new Cart()` has those of `Cart` |
| `@changed` | A variable that is given another value |
| `@default` | A name that imports a module's default export |
| `@export`  | A name that other modules can import |
| `@wildcard` | A package or a class whose members the file imports |
| `@taken`   | A name that is taken out of what `@from` holds |

These say more about the node that is captured with them:

| `@type`  | What has the members of the name `@typed`: its type, its value, or its result |
| `@after` | The node after which a local name can be seen |
| `@owner` | The type that a member or a body belongs to |
| `@same`  | The name that a link stands for |
| `@base`  | What a body or a module inherits from |
"""

from lessonkit.project.languages import GO, JAVA, JAVASCRIPT, RUST, TSX, TYPESCRIPT

_FUNCTION = "[(function_expression) (arrow_function) (generator_function)]"
_SCRIPT = f"""
[(program) (statement_block) (for_statement) (for_in_statement) (switch_body) (catch_clause)
 (function_declaration) (generator_function_declaration) (method_definition) (class)] @scope
{_FUNCTION} @scope
[(class_body) (object)] @body
(function_declaration name: (_) @local)
(generator_function_declaration name: (_) @local)
(function_expression name: (_) @local)
(generator_function name: (_) @local)
(class_declaration name: (_) @local @owner body: (_) @body)
(class name: (_) @local @owner body: (_) @body)
(lexical_declaration (variable_declarator name: (_) @local))
(variable_declaration (variable_declarator name: (_) @var))
(variable_declarator name: (identifier) @typed value: (_) @type)
(variable_declarator name: (identifier) @owner value: [(object) @body (class !name (_) @body .)])
(formal_parameters (_) @local)
(arrow_function parameter: (_) @local)
(catch_clause parameter: (_) @local)
(for_in_statement kind: _ left: (_) @local)
(assignment_expression left: (identifier) @changed)
(method_definition name: (_) @member)

(import_clause (identifier) @local)
(import_statement (import_clause (namespace_import (identifier) @local @typed)) source: (_) @type)
(import_statement (import_clause (identifier) @typed @default) source: (_) @type)
(import_statement (_ (named_imports (import_specifier name: (_) @taken))) source: (_) @from)
(import_specifier name: (_) @local @link !alias)
(import_specifier name: (_) @type alias: (_) @local @typed)
(export_statement (export_clause (export_specifier name: (_) @taken)) source: (_) @from)
(export_specifier name: (_) @export @link !alias)
(export_specifier name: (_) @type alias: (_) @export @typed @key)
(export_statement "*" source: (_) @base)
(export_statement "default" @export @typed value: (_) @type)
(export_statement "default" @export @typed declaration: (_ name: (_) @type))
(export_statement declaration: (_ name: (_) @export))
(export_statement (_ (variable_declarator name: (identifier) @export)))

(variable_declarator name: (object_pattern [(pair_pattern key: (_) @taken)
   (shorthand_property_identifier_pattern) @taken @link]) value: (_) @from)
(assignment_expression left: (_) @_left right: (identifier) @base (#eq? @_left "module.exports"))
(assignment_expression left: (_) @owner right: [(object) @body (class !name (class_body) @body)])
(pair key: (_) @member)
(assignment_expression left: (_) @_left (#eq? @_left "module.exports")
   right: (object (shorthand_property_identifier) @member @link))
(assignment_expression left: (_) @_left (#eq? @_left "module.exports")
   right: (object (pair key: (_) @link value: (identifier) @same)) (#eq? @link @same))
(assignment_expression
   left: (member_expression object: (_) @owner property: (_) @member) right: {_FUNCTION} @body)
(assignment_expression
   left: (member_expression object: (_) @owner property: (_) @member @link)
   right: [(identifier) @same (function_expression name: (_) @same)]
   (#eq? @link @same) (#match? @owner "(exports|[.]prototype)$"))

(new_expression constructor: (_) @inner) @outer
(parenthesized_expression . (_) @inner .) @outer
(call_expression function: (_) @_name arguments: (_ (string) @inner) (#eq? @_name "require")) @outer
(member_expression object: (_) @inner property: (_) @_name (#eq? @_name "prototype")) @outer
"""
_JSX = """
([(jsx_opening_element name: (identifier) @key) (jsx_closing_element name: (identifier) @key)
  (jsx_self_closing_element name: (identifier) @key)] (#match? @key "^[a-z]"))
"""
_JAVASCRIPT = """
(field_definition property: (_) @member)
(_ (class_heritage (_) @base) body: (_) @body)
"""
_TYPESCRIPT = """
[(function_signature) (method_signature) (abstract_method_signature) (function_type)
 (call_signature) (construct_signature) (constructor_type) (index_signature)] @scope
(function_signature name: (_) @local)
(type_alias_declaration name: (_) @local)
(enum_declaration name: (_) @local)
(type_parameter name: (_) @local)
(tuple_type (_ name: (identifier) @key))
[(internal_module body: (_) @body) (module body: (_) @body)]
(index_signature name: (_) @local)
(abstract_class_declaration name: (_) @local @owner body: (_) @body)
(interface_declaration name: (_) @local @owner body: (_) @body)
(public_field_definition name: (_) @member)
(abstract_method_signature name: (_) @member)
(interface_body (method_signature name: (_) @member))
(_ (class_heritage [(extends_clause value: (_) @base) (implements_clause (_) @base)])
   body: (_) @body)
(interface_declaration (extends_type_clause type: (_) @base) body: (_) @body)
(required_parameter pattern: (identifier) @typed type: (_) @type)
(public_field_definition name: (_) @typed type: (_) @type)
(variable_declarator name: (identifier) @typed type: (_) @type)
(_ name: (_) @typed return_type: (_) @type)
(type_annotation (_) @inner) @outer
(generic_type name: (_) @inner) @outer
(call_expression function: (_) @inner (#not-eq? @inner "require")) @outer
"""
_GO = """
[(block) (function_declaration) (method_declaration) (func_literal) (function_type) (method_elem)
 (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
 (expression_case) (type_case) (default_case) (communication_case)] @scope
(function_declaration name: (_) @member)
(method_declaration receiver: (_ (_ type: (_) @owner)) name: (_) @member)
(_ name: (_) @typed result: (_) @type)
(source_file (_ [(type_spec name: (_) @member) (type_alias name: (_) @member)]))
(source_file (_ [(const_spec (identifier) @member) (var_spec (identifier) @member)]))
(source_file (_ (var_spec_list (var_spec (identifier) @member))))
(type_spec name: (_) @local)
(const_spec (identifier) @local) @after
(var_spec (identifier) @local) @after
(var_spec (identifier) @typed type: (_) @type)
(var_spec . name: (_) @typed . value: (_ . (_) @type .))
(parameter_list (_ (identifier) @local)) @after
(parameter_declaration (identifier) @typed type: (_) @type)
(type_parameter_declaration (identifier) @local)
(short_var_declaration left: (_) @local) @after
(short_var_declaration left: (_ . (_) @typed .) right: (_ . (_) @type .))
(range_clause left: (_) @local ":=") @after
(receive_statement left: (_) @local ":=") @after
(type_switch_statement alias: (_) @local value: (_) @after)
(type_spec name: (_) @owner type: (struct_type (_) @body))
(struct_type) @body
(field_declaration (field_identifier) @member @typed type: (_) @type)
(keyed_element . (literal_element (identifier) @key))
(import_spec name: (package_identifier) @local @typed path: (_) @type)
(import_spec !name path: (_) @local @typed @type)
(pointer_type (_) @inner) @outer
(generic_type type: (_) @inner) @outer
(composite_literal type: (_) @inner) @outer
(unary_expression operator: "&" operand: (_) @inner) @outer
(parenthesized_expression (_) @inner) @outer
(call_expression function: (_) @inner) @outer
"""
_RUST = """
[(block) (function_item) (function_signature_item) (closure_expression) (match_arm)
 (for_expression) (if_expression) (while_expression) (macro_rule)] @scope
([(function_item name: (_) @member) (function_signature_item name: (_) @member)
  (struct_item name: (_) @member) (enum_item name: (_) @member) (union_item name: (_) @member)
  (type_item name: (_) @member) (const_item name: (_) @member) (static_item name: (_) @member)
  (trait_item name: (_) @member) (mod_item name: (_) @member) (enum_variant name: (_) @member)
  (macro_definition name: (_) @member)])
(field_declaration name: (_) @member @typed type: (_) @type)
(function_item name: (_) @typed return_type: (_) @type)
(block) @body
([(mod_item name: (_) @owner body: (_) @body) (trait_item name: (_) @owner body: (_) @body)
  (struct_item name: (_) @owner body: (_) @body) (enum_item name: (_) @owner body: (_) @body)
  (impl_item type: (_) @owner body: (_) @body) (enum_variant body: (_) @body)])
(impl_item trait: (_) @base body: (_) @body)
(parameter pattern: (_) @local) @after
(parameter pattern: (identifier) @typed type: (_) @type)
(closure_parameters (_) @local) @after
(type_parameter name: (_) @local)
(let_declaration pattern: (_) @local) @after
(let_declaration pattern: (identifier) @typed [type: (_) @type value: (_) @type])
(let_condition pattern: (_) @local) @after
(for_expression pattern: (_) @local value: (_) @after)
(match_pattern . (_) @local)
(use_declaration argument: (scoped_identifier name: (_) @member @link))
(use_list [(identifier) @member @link (scoped_identifier name: (_) @member @link)])
(use_as_clause path: (_) @type alias: (_) @member @typed)
(use_wildcard (_) @base)
(attribute [(identifier) @key (token_tree (identifier) @key)])
(lifetime (identifier) @key)
(label (identifier) @key)
(reference_type type: (_) @inner) @outer
(reference_expression value: (_) @inner) @outer
(generic_type type: (_) @inner) @outer
(struct_expression name: (_) @inner) @outer
(call_expression function: (_) @inner) @outer
"""
_JAVA = """
[(program) (block) (method_declaration) (constructor_declaration) (lambda_expression) (switch_block)
 (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement)] @scope
[(class_body) (interface_body) (enum_body) (annotation_type_body)] @body
([(class_declaration name: (_) @member @owner body: (_) @body)
  (interface_declaration name: (_) @member @owner body: (_) @body)
  (enum_declaration name: (_) @member @owner body: (_) @body)
  (record_declaration name: (_) @member @owner body: (_) @body)
  (annotation_type_declaration name: (_) @member @owner body: (_) @body)])
(_ [(superclass (_) @base) (super_interfaces (_ (_) @base)) (extends_interfaces (_ (_) @base))]
   body: (_) @body)
(object_creation_expression type: (_) @base (class_body) @body)
(method_declaration type: (_) @type name: (_) @member @typed)
(enum_constant name: (_) @member)
(field_declaration type: (_) @type declarator: (_ name: (_) @member @typed))
(constant_declaration type: (_) @type declarator: (_ name: (_) @member @typed))
(local_variable_declaration type: (_) @type declarator: (_ name: (_) @local @typed @after))
(local_variable_declaration
   type: (_) @_var declarator: (_ name: (_) @typed value: (_) @type) (#eq? @_var "var"))
(method_declaration (_ (formal_parameter type: (_) @type name: (_) @local @typed)))
(constructor_declaration (_ (formal_parameter type: (_) @type name: (_) @local @typed)))
(record_declaration (_ (formal_parameter name: (_) @member)) name: (_) @owner)
(enhanced_for_statement type: (_) @type name: (_) @local @typed value: (_) @after)
(lambda_expression parameters: (_) @local)
([(spread_parameter (_ name: (_) @local)) (catch_formal_parameter name: (_) @local)
  (resource name: (_) @local) (instanceof_expression name: (_) @local)
  (type_pattern (identifier) @local) (record_pattern_component (identifier) @local)])
(import_declaration (scoped_identifier name: (_) @local @link) .)
(import_declaration (_) @wildcard (asterisk))
([(element_value_pair key: (_) @key) (annotation_type_element_declaration name: (_) @key)
  (labeled_statement (identifier) @key) (break_statement (_) @key) (continue_statement (_) @key)])
(object_creation_expression type: (_) @inner) @outer
(generic_type . (_) @inner) @outer
(method_invocation name: (_) @inner) @outer
"""
RULES = {
    JAVASCRIPT: _SCRIPT + _JSX + _JAVASCRIPT,
    TYPESCRIPT: _SCRIPT + _TYPESCRIPT,
    TSX: _SCRIPT + _JSX + _TYPESCRIPT,
    GO: _GO,
    RUST: _RUST,
    JAVA: _JAVA,
}
