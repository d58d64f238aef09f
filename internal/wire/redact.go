package wire

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"loadcell/internal/record"
)

// Redacted stands where a credential was.
const Redacted = "REDACTED"

// secretName matches the names of fields that carry credentials. "token" must
// end the name, so that max_tokens and stop_token_ids do not match.
const secretName = `[\w.-]*(?i:key|secret|password|passwd|credentials?|authorization|token)`

var secretField = regexp.MustCompile(`("` + secretName + `"\s*:\s*")((?:[^"\\]|\\.)*)"`)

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
	variant.ExtraBody = secretField.ReplaceAllString(variant.ExtraBody, "${1}"+Redacted+`"`)
	if address, err := ParseURL(variant.URL); err == nil && (address.User != nil || address.RawQuery != "") {
		if address.User != nil {
			address.User = url.User(Redacted)
		}
		if address.RawQuery != "" {
			address.RawQuery = Redacted
		}
		variant.URL = address.String()
	}
	return variant
}

// secretsOf lists what Redact removes, so that a server's echo of it can be removed too.
func secretsOf(variant record.Variant) []string {
	var secrets []string
	for _, line := range variant.Headers {
		_, value, _ := splitHeader(line)
		// The last word alone is the key of "Bearer KEY".
		secrets = append(secrets, value, value[strings.LastIndexByte(value, ' ')+1:])
	}
	for _, match := range secretField.FindAllStringSubmatch(variant.ExtraBody, -1) {
		secrets = append(secrets, match[2])
	}
	if address, err := ParseURL(variant.URL); err == nil {
		password, _ := address.User.Password()
		secrets = append(secrets, address.RawQuery, password, address.User.Username())
		for _, values := range address.Query() {
			secrets = append(secrets, values...)
		}
	}
	// Replacing a value such as "1" would only garble messages.
	const shortest = 6
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortest })
}
