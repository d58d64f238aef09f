package wire

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"loadcell/internal/record"
)

// Redacted stands where a credential was.
const Redacted = "REDACTED"

// secretName matches the names of fields that carry credentials. "token" must
// end the name, so that max_tokens and stop_token_ids do not match.
const secretName = `[\w.-]*(?i:keys?|secrets?|passwords?|passwd|credentials?|auth|authorization|cookies?|token|(?:api|access|auth)[_-]?tokens)`

var secretField = regexp.MustCompile(`^` + secretName + `$`)

// shortestSecret spares a value such as "1", whose removal would only garble messages.
const shortestSecret = 6

// redactJSON replaces what stands, at any depth, under a name that says that
// it is a credential, and returns those values too.
func redactJSON(text string) (redacted string, secrets []string) {
	var out jx.Encoder
	var walk func(d *jx.Decoder, secret bool) error
	walk = func(d *jx.Decoder, secret bool) error {
		kind := d.Next()
		switch kind {
		case jx.Object:
			out.ObjStart()
			defer out.ObjEnd()
			return d.Obj(func(d *jx.Decoder, name string) error {
				out.FieldStart(name)
				return walk(d, secret || secretField.MatchString(name))
			})
		case jx.Array:
			out.ArrStart()
			defer out.ArrEnd()
			return d.Arr(func(d *jx.Decoder) error { return walk(d, secret) })
		default:
			raw, err := d.Raw()
			if secret && (kind == jx.String || len(raw) >= shortestSecret) {
				value := raw.String()
				_ = json.Unmarshal(raw, &value) // a number stays as it was written
				secrets, raw = append(secrets, value), jx.Raw(`"`+Redacted+`"`)
			}
			out.Raw(raw)
			return err
		}
	}
	switch {
	case text == "":
		return "", nil
	case !json.Valid([]byte(text)) || walk(jx.DecodeStr(text), false) != nil:
		return Redacted, nil
	case len(secrets) == 0:
		return text, nil
	}
	return out.String(), secrets
}

// withParts returns a value and those of its parts that may be the key alone,
// as in "Bearer KEY" and "theme=dark; session=KEY".
func withParts(value string) []string {
	parts := []string{value, value[strings.LastIndexByte(value, ' ')+1:]}
	for pair := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(";,& ", r) }) {
		if _, part, ok := strings.Cut(pair, "="); ok {
			part = strings.Trim(part, `"`)
			decoded, _ := url.PathUnescape(part)
			parts = append(parts, part, decoded)
		}
	}
	return parts
}

// Redact returns a variant as it may be written down. Any header or query
// value may be a credential, so none is kept.
func Redact(variant record.Variant) record.Variant {
	variant.Headers = slices.Clone(variant.Headers)
	for i, line := range variant.Headers {
		variant.Headers[i] = Redacted
		if name, _, ok := splitHeader(line); ok {
			variant.Headers[i] = name + ": " + Redacted
		}
	}
	variant.ExtraBody, _ = redactJSON(variant.ExtraBody)
	variant.URL, variant.MoreURLs = RedactURL(variant.URL), slices.Clone(variant.MoreURLs)
	for i, typed := range variant.MoreURLs {
		variant.MoreURLs[i] = RedactURL(typed)
	}
	return variant
}

// secretsOf lists what Redact removes, so that a server's echo of it can be removed too.
func secretsOf(variant record.Variant) []string {
	var secrets []string
	for _, line := range variant.Headers {
		_, value, _ := splitHeader(line)
		secrets = append(secrets, withParts(value)...)
	}
	_, values := redactJSON(variant.ExtraBody)
	for _, value := range values {
		secrets = append(secrets, withParts(value)...)
	}
	if address, err := ParseURL(variant.URL); err == nil {
		password, _ := address.User.Password()
		secrets = append(secrets, address.RawQuery, password, address.User.Username())
		for _, values := range address.Query() {
			secrets = append(secrets, values...)
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
}
