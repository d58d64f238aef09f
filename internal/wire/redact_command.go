package wire

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
)

var (
	secretFlag = regexp.MustCompile(`^--?` + secretName + `$`)
	// secretInWord finds NAME=value anywhere, and a flag with its value inside a shell's script.
	secretInWord = regexp.MustCompile(`((?:^|[\s'"?&])(?:--?` + secretName + `\s+|` + secretName + `=)['"]?|(?i:bearer\s+|-key:\s*))[^\s'"&]+`)
	cookieInWord = regexp.MustCompile(`((?i:cookie):\s*)[^'"\n]+`)
	urlPassword  = regexp.MustCompile(`(://)[^/\s@]+@`)
)

// RedactURL returns a URL as it may be written down.
func RedactURL(typed string) string {
	address, err := ParseURL(typed)
	if err != nil || (address.User == nil && address.RawQuery == "") {
		return typed
	}
	if address.User != nil {
		address.User = url.User(Redacted)
	}
	if address.RawQuery != "" {
		address.RawQuery = Redacted
	}
	return address.String()
}

// RedactCommand returns a command without the values of the flags and variables
// whose names say that they are credentials.
func RedactCommand(words []string) []string {
	redacted := slices.Clone(words)
	for i, word := range words {
		if i > 0 && secretFlag.MatchString(words[i-1]) {
			redacted[i] = Redacted
		} else {
			if json.Valid([]byte(word)) {
				word, _ = redactJSON(word)
			}
			word = cookieInWord.ReplaceAllString(word, "${1}"+Redacted)
			redacted[i] = urlPassword.ReplaceAllString(secretInWord.ReplaceAllString(word, "${1}"+Redacted), "${1}"+Redacted+"@")
		}
	}
	return redacted
}
