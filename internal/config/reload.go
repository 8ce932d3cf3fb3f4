package config

import (
	"reflect"
	"slices"
)

// reloadable lists the top-level settings that can change while the service runs.
var reloadable = []string{"models", "default_model", "sources", "schema_registry", "metrics"}

// NeedRestart names the settings that differ in next and are read only at the start.
func (s *Settings) NeedRestart(next *Settings) []string {
	return differences(reflect.ValueOf(*s), reflect.ValueOf(*next), nil)
}

// differences gives names and no values, since some are passwords.
func differences(a, b reflect.Value, at path) (names []string) {
	if reflect.DeepEqual(a.Interface(), b.Interface()) {
		return nil
	}
	if a.Kind() != reflect.Struct {
		return []string{at.String()}
	}
	for i := range a.NumField() {
		field := a.Type().Field(i)
		name := field.Tag.Get("json")
		switch {
		case !field.IsExported(), at == nil && (name == "" || slices.Contains(reloadable, name)):
		case name == "": // the value that stands for a whole block, as in tls: true
			names = append(names, differences(a.Field(i), b.Field(i), at)...)
		default:
			names = append(names, differences(a.Field(i), b.Field(i), at.child(name))...)
		}
	}
	return names
}
