package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
	"loadcell/internal/secret"
)

// longestPlainLabel is the longest label that is kept though a header or a query has it too, as with a pool's name.
const longestPlainLabel = 11

// redact returns a plan as it may be written down: without credentials.
func redact(plan record.Plan) record.Plan {
	// A key that is known from one place is removed from the others too.
	return redactor{new(secret.Finder), Secrets(plan, os.Environ()), namesInFormulas(plan)}.plan(plan)
}

// Redacted returns a plan without its credentials.
func Redacted(plan record.Plan) record.Plan { return redact(plan) }

// Secrets returns the credentials in a plan, and in the environment that its commands inherit.
func Secrets(plan record.Plan, environment []string) secret.Set {
	finder := findSecrets(plan)
	finder.Environment(environment)
	var public []string
	for _, v := range plan.Variants {
		public = append(public, v.Name, v.Model)
	}
	for _, w := range plan.Workloads {
		public = append(public, w.Name)
	}
	return finder.Set(public...)
}

func findSecrets(plan record.Plan) *secret.Finder {
	r := redactor{Finder: new(secret.Finder), inFormulas: namesInFormulas(plan)}
	r.plan(plan)
	return r.Finder
}

// redactor goes through every setting that can hold a credential, and copies what it changes.
type redactor struct {
	*secret.Finder
	known secret.Set
	// inFormulas are the names whose values the results depend on.
	inFormulas []string
}

func (r redactor) plan(plan record.Plan) record.Plan {
	// A variant's or a workload's name comes before its labels.
	owner := ""
	setting.Walk(&plan, func(path string, field *setting.Setting) {
		if path == "variants.name" || path == "workloads.name" {
			owner = field.String()
		}
		if field.Holds != "" && !field.Value.IsZero() {
			r.field(owner, field)
		}
	})
	return plan
}

func (r redactor) field(owner string, field *setting.Setting) {
	text := func(text string) string { return r.text(field.Holds, text) }
	switch value := field.Pointer().(type) {
	case *string:
		*value = text(*value)
	case *json.RawMessage:
		*value = []byte(text(string(*value)))
	case *[]string:
		if field.Holds == setting.Command {
			*value = r.command(*value)
		} else {
			*value = lists.Mapped(*value, text)
		}
	case *[][]string:
		*value = lists.Mapped(*value, r.command)
	case *map[string]string:
		*value = maps.Clone(*value)
		for name, text := range *value {
			(*value)[name] = r.named(field.Holds, owner, name, text)
		}
	}
}

func (r redactor) text(kind setting.Kind, text string) string {
	switch kind {
	case setting.Header:
		if OnlyNamesConversation(text) {
			return text
		}
		return r.Header(text)
	case setting.URL:
		return r.known.RemoveKeys(r.URL(text))
	case setting.URLPart:
		return r.known.RemoveKeys(r.Path(text))
	case setting.JSON:
		return r.known.RemoveKeys(r.JSON(text))
	case setting.Command:
		return r.command([]string{text})[0]
	case setting.KeyCommand:
		words := strings.Fields(r.command([]string{text})[0])
		if len(words) > 1 {
			return words[0] + " " + secret.Redacted
		}
		return strings.Join(words, "")
	case setting.Script:
		r.Search(text)
		return r.known.RemoveKeys(text)
	case setting.Variable:
		r.Refer(text)
	}
	return text
}

// OnlyNamesConversation reports whether a header's value is {conversation} alone, and so no credential under any name.
func OnlyNamesConversation(header string) bool {
	_, value, _ := strings.Cut(header, ":")
	return strings.TrimSpace(value) == wire.ConversationMark
}

func (r redactor) command(words []string) []string {
	return lists.Mapped(r.Command(words), r.known.RemoveKeys)
}

// named redacts a variable, a constant or a label. It keeps a label that is in its
// owner's name, and what is in a formula; CheckSecrets refuses a key there.
func (r redactor) named(kind setting.Kind, owner, name, value string) string {
	if kind == setting.Env {
		return r.known.RemoveKeys(r.Variable(name, value))
	}
	r.Define(name, value)
	if (kind == setting.Labels && strings.Contains(owner, value)) || value == "" || slices.Contains(r.inFormulas, name) {
		return value
	}
	r.Variable(name, value)
	if len(value) > longestPlainLabel {
		return r.known.Remove(value)
	}
	return r.known.RemoveKeys(value)
}

func namesInFormulas(plan record.Plan) []string {
	var formulas []string
	for _, gate := range plan.Gates {
		formulas = append(formulas, gate.Expr, gate.When)
	}
	for _, formula := range plan.Derive {
		formulas = append(formulas, formula.Expr)
	}
	return regexp.MustCompile(`\w+`).FindAllString(strings.Join(formulas, " "), -1)
}

// holdsKey goes by a value's look, and by its name if one is given.
func holdsKey(name, value string) bool {
	var finder secret.Finder
	finder.Variable(name, value)
	return finder.Set().RemoveKeys(value) != value
}

// CheckSecrets refuses a key in a place that cannot be redacted: a name, or a label that the results depend on.
func CheckSecrets(plan record.Plan) error {
	named := namesInFormulas(plan)
	keys := findSecrets(plan).Set()
	check := func(owner string, labels map[string]string) error {
		for _, name := range slices.Sorted(maps.Keys(labels)) {
			value := labels[name]
			// These labels are written as they are, so the search for keys has passed over them.
			isKey := keys.RemoveKeys(value) != value || holdsKey("", value)
			switch {
			case strings.Contains(owner, value) && isKey:
				return fmt.Errorf("{%s} is a credential, and would be written down as a part of a name; give each key a variant or workload of its own, with the key in its labels", name)
			case slices.Contains(named, name) && (isKey || holdsKey(name, value)):
				return fmt.Errorf("%s is a credential, so it is not written down, and no gate or formula can read it; add another label for that", name)
			}
		}
		return nil
	}
	err := check("", plan.Constants)
	for _, v := range plan.Variants {
		err = cmp.Or(err, check(v.Name, v.Labels), check("", v.Constants))
	}
	for _, w := range plan.Workloads {
		err = cmp.Or(err, check(w.Name, w.Labels))
	}
	return err
}

// ForShards leaves of a variant and a workload what it takes to send: nothing of how a server is started
// or sampled. It returns the files that they name, whose paths it has made absolute.
func ForShards(v *record.Variant, w *record.Workload) (files []string, err error) {
	visit := func(key string, field *setting.Setting) {
		withhold(key, field)
		if field.Holds == setting.File && !field.Value.IsZero() {
			path, pathErr := filepath.Abs(field.String())
			err = cmp.Or(err, pathErr, field.Set(path))
			files = append(files, path)
		}
	}
	setting.Walk(v, visit)
	setting.Walk(w, visit)
	v.NoSample = true
	return files, err
}

// CheckForShards refuses a plan if what shards are told of it may hold a credential.
func CheckForShards(whole *record.Plan) error {
	sent := record.Plan{Variants: whole.Variants, Workloads: whole.Workloads}
	holdsKey := false
	setting.Walk(&sent, func(key string, field *setting.Setting) {
		// Shards need the whole command, of which a run keeps only the program.
		if withhold(key, field); field.Holds == setting.KeyCommand {
			holdsKey = holdsKey || KeyCommandHoldsKey(field.String())
			field.Value.SetZero()
		}
	})
	if holdsKey {
		return errors.New("--on would have to write down --api-key-command, which seems to hold a credential; have it read that from a variable or a file")
	}
	if !reflect.DeepEqual(redactor{Finder: new(secret.Finder)}.plan(sent), sent) {
		return errors.New("--on would have to write down a header, a URL's password or query, or a key in --extra-body, and any of them may be a credential; give the key with --api-key-env")
	}
	return nil
}

// printsLiteral matches a command that prints its own text.
var printsLiteral = regexp.MustCompile(`^\s*(?:echo|printf)\s[^$|<;&\x60]*$`)

// KeyCommandHoldsKey reports whether the text of an --api-key-command has a credential in it, and not just the name of a variable.
func KeyCommandHoldsKey(command string) bool {
	var finder secret.Finder
	finder.Command([]string{command})
	literal := shellVariable.ReplaceAllString(command, " ")
	return printsLiteral.MatchString(command) || finder.Set().Remove(literal) != literal
}

var shellVariable = regexp.MustCompile(`\$\{\w+\}|\$\w+`)

func withhold(_ string, field *setting.Setting) {
	if field.Tag.Get("shard") == "no" {
		field.Value.SetZero()
	}
}
