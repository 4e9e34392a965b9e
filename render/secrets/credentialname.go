package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// longCredentialWord matches words that mean a credential wherever they stand in a name.
	longCredentialWord = `(?:pass(?:word|wd|phrase)|token|secret|credentials?|psk|authtok|(?:bind|root)pw|` +
		`(?:api|access|account|activation|auth|client|encryption|hmac|licen[sc]e|master|private|secret|shared|signing|wep)[-_.]?key)`
	// shortCredentialWord matches words that must stand apart, because they are also part of "bypass" and "pwquality".
	shortCredentialWord = `(?:(?:\b|_|db|admin)(?:pass|pwd|pw)|(?-i:[a-z](?:Pass|Pwd)))(?:in|data|hash|value|b64|base64)?`
	// credentialName matches a setting's name from its credential word on. The group "suffix" holds the rest of the name, such as
	// "_PROD" or "_file", and namesNoCredential decides what that rest means.
	credentialName = `(?:` + longCredentialWord + `(?P<suffix>[\w.-]*)|` + shortCredentialWord + `(?P<suffix>[-_.\d][\w.-]*)?)`
)

// nameSyntax tells the name of a credential from the name of a setting that is only about one.
type nameSyntax struct {
	// word matches each word of a name in snake case, kebab case or camel case.
	word *regexp.Regexp
	// harmlessWord matches a last word that makes a setting a location, a switch, a limit or a method.
	harmlessWord *regexp.Regexp
	// exempt matches whole names. In sudoers, commands follow NOPASSWD. In a unit, LoadCredential and its like only name a credential.
	exempt *regexp.Regexp
	// credential matches a name that has a credential word in it.
	credential *regexp.Regexp
}

var settingNames = sync.OnceValue(func() nameSyntax {
	return nameSyntax{
		word: regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`),
		harmlessWord: regexp.MustCompile(`(?i)^(?:(?:key)?file|filename|path|dir|directory|name|namespace|ref|url|uri|endpoint|stdin|fd|socket|` +
			`config|command|cmd|helper|provider|plugin|prompt|authentication|auth|enabled?|disabled?|required|flag|type|mode|method|format|` +
			`policy|algorithm|encryption|scheme|issuer|audience|ttl|timeout|lifetime|expiry|expiration|interval|second|day|age|len|length|size|` +
			`count|limit|min|max|trie|retrie|less|through|izer|ary)s?$`),
		exempt:     regexp.MustCompile(`^(?:NOPASSWD|(?:Load|Import|Condition|Assert)Credential(?:Encrypted)?)$`),
		credential: regexp.MustCompile(`(?i)` + credentialName),
	}
})

// credentialMatches returns the submatch indexes of a pattern in a line, without the matches whose name is not that of a credential.
func credentialMatches(pattern *regexp.Regexp, line string) [][]int {
	return slices.DeleteFunc(pattern.FindAllStringSubmatchIndex(line, -1), func(match []int) bool {
		for group, name := range pattern.SubexpNames() {
			if start, end := match[2*group], match[2*group+1]; name == "suffix" && start >= 0 {
				return namesNoCredential(line, textSpan{start, end})
			}
		}
		return false
	})
}

// namesNoCredential judges the name that ends with a suffix. An unknown suffix counts as a credential's, because a
// value that is masked by mistake costs less than a password in a pull request.
func namesNoCredential(line string, suffix textSpan) bool {
	syntax := settingNames()
	before := strings.TrimRightFunc(line[:suffix.start], isNameCharacter)
	if syntax.exempt.MatchString(line[len(before):suffix.end]) {
		return true
	}
	words := syntax.word.FindAllString(line[suffix.start:suffix.end], -1)
	if len(words) == 0 {
		return false
	}
	// In https://token.example.com:8443 and example.com/secret-agent:v1, the colon starts a port or a tag.
	isAddress := strings.HasSuffix(before, "/") && strings.HasPrefix(line[suffix.end:], ":") && !strings.HasPrefix(line[suffix.end:], ": ")
	return isAddress || syntax.harmlessWord.MatchString(words[len(words)-1])
}

func isNameCharacter(r rune) bool {
	return strings.ContainsRune("_.-", r) || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
