package setting

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/kit/lists"
)

// Setting is a declaration, bound to the value that it sets. It serves as a flag's value.
type Setting struct {
	// Name is the flag's, without its two dashes.
	Name, Help string
	Holds      Kind
	Tag        reflect.StructTag
	Value      reflect.Value
	// Given says that Set was called.
	Given bool
	index []int
}

// Key is the setting's name in YAML and JSON.
func (s *Setting) Key() string { return strings.ReplaceAll(s.Name, "-", "_") }

// isWritten reports whether a value has a written form of its own, as a length has.
func isWritten(v reflect.Value) bool {
	_, written := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr())
	return written
}

// inner is the value itself, or what it wraps if it may be missing, as a record.Maybe.
func (s *Setting) inner() reflect.Value {
	if s.Value.Kind() == reflect.Struct && !isWritten(s.Value) {
		return s.Value.FieldByName("Value")
	}
	return s.Value
}

// Type names the value's type, as flags do.
func (s *Setting) Type() string {
	if _, isList := s.Pointer().(*[]string); isList {
		return "stringArray"
	}
	return cmp.Or(s.Tag.Get("value"), strings.ToLower(s.inner().Type().Name()))
}

// Wanted words what a number or a boolean is written as. It is empty for any other type.
func (s *Setting) Wanted() string {
	return map[string]string{"bool": "true or false", "int": "a whole number", "uint64": "a whole number from 0 up", "float64": "a number"}[s.Type()]
}

// Set reads a value as it is typed. A list gains an item.
func (s *Setting) Set(text string) (err error) {
	s.Given = true
	if s.inner() != s.Value {
		s.Value.FieldByName("Known").SetBool(true)
	}
	switch value := s.Pointer().(type) {
	case encoding.TextUnmarshaler:
		return value.UnmarshalText([]byte(text))
	case *string:
		*value = text
	case *[]string:
		*value = append(*value, text)
	case *bool:
		*value, err = strconv.ParseBool(text)
	case *int:
		var whole int64
		whole, err = strconv.ParseInt(text, 0, strconv.IntSize)
		*value = int(whole)
	case *uint64:
		*value, err = strconv.ParseUint(text, 0, 64)
	case *float64:
		*value, err = strconv.ParseFloat(text, 64)
	default:
		panic(fmt.Sprintf("the setting %s is a %T, which needs an UnmarshalText", s.Name, value))
	}
	if err != nil {
		return errors.New("want " + s.Wanted())
	}
	return nil
}

// GetSlice returns the texts that would set the value.
func (s *Setting) GetSlice() []string {
	if items, isList := s.Pointer().(*[]string); isList {
		return *items
	}
	return []string{fmt.Sprint(s.inner())}
}

func (s *Setting) String() string { return strings.Join(s.GetSlice(), ",") }

// Default is the value of a setting that was not given, or empty where that is zero.
func (s *Setting) Default() string {
	if s.Value.IsZero() {
		return ""
	}
	return s.String()
}

// constant reads a tag's text as a value of the setting.
func (s *Setting) constant(text string) reflect.Value {
	parsed := Setting{Name: s.Name, Value: reflect.New(s.inner().Type()).Elem()}
	if err := parsed.Set(text); err != nil {
		panic(fmt.Sprintf("the setting %s is declared with %q: %v", s.Name, text, err))
	}
	return parsed.Value
}

// bounds are the tags that limit a number.
var bounds = []struct {
	tag, words string
	admits     func(value, bound float64) bool
}{
	{"min", "at least ", func(value, bound float64) bool { return value >= bound }},
	{"above", "above ", func(value, bound float64) bool { return value > bound }},
	{"max", "at most ", func(value, bound float64) bool { return value <= bound }},
}

func (s *Setting) checkBounds() error {
	number := func(v reflect.Value) float64 { return v.Convert(reflect.TypeFor[float64]()).Float() }
	var words []string
	within := true
	for _, bound := range bounds {
		if text := s.Tag.Get(bound.tag); text != "" {
			words = append(words, bound.words+text)
			within = within && bound.admits(number(s.inner()), number(s.constant(text))) && !math.IsInf(number(s.inner()), 0)
		}
	}
	switch least, most := s.Tag.Get("min"), s.Tag.Get("max"); {
	case within:
		return nil
	case least != "" && most != "":
		return Refuse(s.Name, "must be from %s to %s", least, most)
	}
	return Refuse(s.Name, "must be %s", strings.Join(words, " and "))
}

// List is the settings of a command, or of a mapping in a file.
type List []*Setting

// Find returns the setting of that name, or nil.
func (l List) Find(name string) *Setting {
	return lists.Find(l, func(s *Setting) bool { return s.Name == name })
}

// Keys returns the settings' names in YAML.
func (l List) Keys() (keys []string) {
	for _, s := range l {
		keys = append(keys, s.Key())
	}
	return keys
}

// Given reports whether a setting of the list was given.
func (l List) Given(name string) bool { return l.Find(name).Given }

// FirstGiven names a setting that was given, or is empty.
func (l List) FirstGiven() string {
	if i := slices.IndexFunc(l, func(s *Setting) bool { return s.Given }); i >= 0 {
		return l[i].Name
	}
	return ""
}

// CheckBounds refuses a setting that was given outside its bounds.
func (l List) CheckBounds() error {
	for _, s := range l {
		if s.Given {
			if err := s.checkBounds(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Error is a mistake in some settings. It is worded for flags.
type Error struct {
	// Names are the settings to look at, likeliest first.
	Names []string
	Err   error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Blame says which settings an error is about.
func Blame(err error, names ...string) error { return &Error{names, err} }

// Refuse returns an error that begins with a setting's flag, and goes on as formatted.
func Refuse(name, format string, args ...any) error {
	return Blame(fmt.Errorf("--%s %w", name, fmt.Errorf(format, args...)), name)
}
