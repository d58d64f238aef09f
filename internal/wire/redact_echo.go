package wire

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// echoes removes credentials from what a server says.
type echoes struct {
	// secrets has the longest first: removing a secret from inside another would leave the rest of that one.
	secrets []string
	// pattern is nil when there are no secrets.
	pattern *regexp.Regexp
}

func newEchoes(secrets []string) echoes {
	if len(secrets) == 0 {
		return echoes{}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	secrets = slices.Compact(secrets)
	var patterns []string
	for _, secret := range secrets {
		var pattern strings.Builder
		for _, r := range secret {
			pattern.WriteString(spellings(r))
		}
		patterns = append(patterns, pattern.String())
	}
	return echoes{secrets, regexp.MustCompile(strings.Join(patterns, "|"))}
}

// spellings matches a character as it is, or escaped for JSON or for a URL, once or twice.
func spellings(r rune) string {
	plain := regexp.QuoteMeta(string(r))
	if ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || ('0' <= r && r <= '9') {
		return plain
	}
	if r == ' ' {
		plain = "[ +]"
	}
	var forURL, forJSON strings.Builder
	for _, b := range []byte(string(r)) {
		fmt.Fprintf(&forURL, "%%(?:25)?%02x", b)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		fmt.Fprintf(&forJSON, `\\+u%04x`, unit)
	}
	return fmt.Sprintf(`(?:(?i:%s|%s)|\\*%s)`, &forURL, &forJSON, plain)
}

func (e echoes) remove(text string) string {
	if e.pattern == nil {
		return text
	}
	return e.pattern.ReplaceAllLiteralString(text, Redacted)
}

func placeholder(index int) string { return fmt.Sprintf("[%s %d]", Redacted, index+1) }

// conceal removes credentials from a model's name in a way that reveal undoes,
// since the name that is written down is also the one that requests are made from.
func (e echoes) conceal(name string) string {
	if e.pattern == nil || !e.pattern.MatchString(name) {
		return name
	}
	var pairs []string
	for i, secret := range e.secrets {
		pairs = append(pairs, secret, placeholder(i))
	}
	return e.remove(strings.NewReplacer(pairs...).Replace(name))
}

func (e echoes) reveal(name string) string {
	if strings.Contains(name, Redacted) {
		for i, secret := range e.secrets {
			name = strings.ReplaceAll(name, placeholder(i), secret)
		}
	}
	return name
}

// modelName returns a name that the server gave, as it may be written down.
// The one that the user gave is no secret, though a header may repeat it.
func (e *Endpoint) modelName(name string) string {
	if strings.TrimSuffix(name, ":latest") == strings.TrimSuffix(e.model, ":latest") {
		return name
	}
	return e.echoes.conceal(name)
}
