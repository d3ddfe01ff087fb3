package sqlguard

import (
	"database/sql/driver"
	"reflect"
	"strings"
)

// maxWrappers is how deep a connector may lie within others, such as those that add tracing.
const maxWrappers = 8

// borrowsFromPool reports whether c takes its connections from a pgxpool. pgx offers no way to ask, and importing it
// would link it into every user's program, so this looks for the pool among the connector's fields.
func borrowsFromPool(c driver.Connector) bool { return holdsPgxPool(reflect.ValueOf(c), maxWrappers) }

func holdsPgxPool(connector reflect.Value, depth int) bool {
	for connector.Kind() == reflect.Interface || connector.Kind() == reflect.Pointer {
		connector = connector.Elem()
	}
	if connector.Kind() != reflect.Struct || depth < 0 {
		return false
	}
	for i := range connector.NumField() {
		field := connector.Field(i)
		isConnector := field.Type().Implements(reflect.TypeFor[driver.Connector]())
		if isPgxPool(field) || isConnector && holdsPgxPool(field, depth-1) {
			return true
		}
	}
	return false
}

func isPgxPool(v reflect.Value) bool {
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return false
	}
	target := v.Type().Elem()
	return target.Name() == "Pool" && strings.HasSuffix(target.PkgPath(), "/pgxpool")
}
