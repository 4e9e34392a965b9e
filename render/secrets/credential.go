package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maskedValue stands in a diff where a credential was.
const maskedValue = "<masked>"

// credentialSyntax finds credentials by the text around them.
type credentialSyntax struct {
	// setting ends where the value of a setting with a credential's name starts.
	setting *regexp.Regexp
	// nextSetting starts where a value without quotes ends, if that is before the end of the line.
	nextSetting *regexp.Regexp
	// embedded have the credential as their last group.
	embedded []*regexp.Regexp
	// login has the user and the password of user:password@host as its group.
	login *regexp.Regexp
	// harmless matches a value that is a switch, or only says where the credential is.
	harmless *regexp.Regexp
	// variable matches a value that may be a shell variable without braces, and has the variable's name as its group.
	variable *regexp.Regexp
	// nextLine matches a line whose setting has its value on the lines below.
	nextLine *regexp.Regexp
	// bareKey matches a line with nothing after the colon, whose value may be a mapping.
	bareKey *regexp.Regexp
	// bareFlag matches a line that ends in a flag, as in a list of arguments or where a backslash was forgotten.
	bareFlag *regexp.Regexp
	// hereDocument matches a line that gives the lines below it to passwd or its like.
	hereDocument *regexp.Regexp
	// noLogin matches the start of a text that only looks like user:password@host, such as a mail address or a unit's instance.
	noLogin *regexp.Regexp
}

var credentials = sync.OnceValue(func() credentialSyntax {
	const quote = `(?:\\*["'])?`
	return credentialSyntax{
		setting: regexp.MustCompile(`(?i)` + credentialName + quote + `[ \t]*(?:=>?|:=?)[ \t]*|` +
			`(?:^|\s)--?[\w-]*` + credentialName + `[ \t]+|` +
			`authorization` + quote + `[ \t]*[:=][ \t]*` + quote + `(?:basic|bearer|token)[ \t]+`),
		nextSetting: regexp.MustCompile(`["']?\s+(?:--?[A-Za-z]|["']?[A-Za-z_][\w.]*=[^=\s])`),
		embedded: slices.Concat(passwordInputs(), snmpCredentials(), []*regexp.Regexp{
			regexp.MustCompile(`://([^\s/"]+)@`),                                                          // a URL's user and password
			regexp.MustCompile(`//([^\s/:@"\[]+:\d*[^\s\d/@"][^\s@"]*)@`),                                 // the same with a slash in the password
			regexp.MustCompile(`(?i)(?:proxy["']?\s*=\s*["']?|iscsi:)([^\s/:@]+:[^\s/][^\s]*)@`),          // the same without a scheme
			regexp.MustCompile(`(?i)[?&](?:sig|[\w-]*signature|key)=([^\s&"']+)`),                         // a signed URL
			regexp.MustCompile(`\bcurl\b.*\s(?:-[a-zA-Z]*[uU]|--(?:proxy-)?user)[ =]?["']?[^\s:]+:(\S+)`), // curl -u
			regexp.MustCompile(`\b(?:(?:podman|docker|skopeo|oc) login|sshpass)\b.*?\s-p\s*("[^"]*"|'[^']*'|\S+)`),
			regexp.MustCompile(`--[\w-]*creds[ =]["']?[^\s:]+:(\S+)`),
			// Some formats have no sign between name and value. A single value sets them apart from prose and from PAM's rules.
			regexp.MustCompile(`(?i)(?:^\s*|\blogin\s+\S+\s+)[\w.-]*` + credentialName + `[ \t]+("[^"]*"|[^\s=:]\S*)\s*$`),
			regexp.MustCompile(`(?i)<[\w-]*` + credentialName + `>([^<]+)<`),
			regexp.MustCompile(`^\s*\d+\s+(?:MD5|SHA[\d-]+|AES\d+)\s+(\S+)`), // chrony's and ntpd's keys
			// These tokens are known by their form: bearer tokens, OpenShift's, GitHub's, GitLab's and JSON Web Tokens.
			regexp.MustCompile(`\bBearer ([\w.~+/=-]{16,})`),
			regexp.MustCompile(`\b(sha256~[\w-]{20,}|(?:gh[opsu]_|github_pat_|glpat-)[\w-]{20,}|eyJ[\w-]{8,}\.eyJ[\w.-]+)`),
		}),
		// A host starts with a letter or is an address, which sets it apart from the offset in crashkernel=1G-:128M@16M.
		login:   regexp.MustCompile(`(?:^|[\s="',(]|//)((?:\$\{\w+\}|[\w.%+$@\\;-]+):[^\s/@"'][^\s/"']*)@(?:[A-Za-z\[$%]|\d+\.\d+\.)`),
		noLogin: regexp.MustCompile(`^(?:(?i:mailto|sips?|smtp|xmpp|iscsi|serviceAccount):|[^@]*@(?:sha\d+:|[\w.%:\\-]*\.(?:service|socket|timer|target|path|mount|slice)(?:$|[\s"',;])))`),
		harmless: regexp.MustCompile(`^(?:(?i:true|false|yes|no|on|off|none|null)|[-01{\[]?|\{\}|\[\]|git|` +
			`(?:[\w.-]+:)?(?:\$\{\w+\}|\$\d|\$\(.*)|` +
			`(?:[\w.-]+:)?/(?:etc|var|run|usr|opt|root|home|tmp|dev|proc|sys)(?:/[\w./@%-]*)?(?:[,;\s].*)?|` +
			`(?:files|altfiles|sss|systemd|compat|nis|ldap|winbind)(?:\s.*)?)$`), // The last is passwd in nsswitch.conf.
		variable:     regexp.MustCompile(`^(?:[\w.-]+:)?\$([A-Z_]+|[a-z_]+)$`),
		nextLine:     regexp.MustCompile(`(?i)` + credentialName + `["']?[ \t]*(?::[ \t]*[|>][-+\d]*|[=:][ \t]*(?:\[|"""|'''|"[^"]*|'[^']*|\S*\\)|[ \t]\\)\s*$`),
		bareKey:      regexp.MustCompile(`(?i)^[\s"'-]*[\w.-]*` + credentialName + `["']?:\s*$`),
		bareFlag:     regexp.MustCompile(`(?i)(?:^|[\s"'])--[\w-]*` + credentialName + `["']?[ \t,\\]*\s*$`),
		hereDocument: regexp.MustCompile(commandStart + anyPasswd + `(?:\s[^|;&<]*)?<<[^<]|(?:^|[^<])<<[^<|]*` + pipeInto + anyPasswd + `\b`),
	}
})

// mayHoldCredential is a cheap filter that lets most lines skip the regular expressions, which would take seconds for a
// large file.
func mayHoldCredential(line string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc([]string{
		"@", "pass", "pw", "token", "secret", "cred", "psk", "auth", "key", "sig", "curl", "login", "bearer", "md5", "sha", "aes", "gh", "github_", "glpat-", "eyj",
		"community", "com2sec", "createuser", "sink", "trapsess",
	}, func(hint string) bool { return strings.Contains(line, hint) })
}

// MaskCredentials replaces each password, token or the like in a line.
func MaskCredentials(line string) string {
	if !mayHoldCredential(line) {
		return line
	}
	text := strings.TrimRight(line, "\r\n")
	spans := credentialSpans(text)
	slices.SortFunc(spans, func(a, b textSpan) int { return a.start - b.start })
	var masked strings.Builder
	done := 0
	for _, span := range spans {
		if span.start >= done {
			masked.WriteString(text[done:span.start] + maskedValue)
		}
		done = max(done, span.end)
	}
	return masked.String() + line[done:]
}

// textSpan is the bytes from start until just before end.
type textSpan struct{ start, end int }

func credentialSpans(line string) []textSpan {
	return slices.Concat(settingValues(line), embeddedValues(line), logins(line))
}

func settingValues(line string) (spans []textSpan) {
	syntax, done := credentials(), 0
	for _, match := range credentialMatches(syntax.setting, line) {
		if match[0] < done {
			continue
		}
		rest := line[match[1]:]
		if value := rest[:valueLength(rest)]; !isHarmless(value) {
			done = match[1] + len(value)
			spans = append(spans, textSpan{match[1], done})
		}
	}
	return spans
}

// valueLength says how much of a text is its first value. A value without quotes may hold spaces, so it runs to the next setting.
func valueLength(text string) int {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		for i := 1; i < len(text); i++ {
			// A quote that more of the word follows is part of the value.
			if text[i] == text[0] && text[i-1] != '\\' && (i+1 == len(text) || strings.IndexByte(" \t,;}])", text[i+1]) >= 0) {
				return i + 1
			}
		}
	}
	if next := credentials().nextSetting.FindStringIndex(text); next != nil {
		return next[0]
	}
	return len(text)
}

func embeddedValues(line string) (spans []textSpan) {
	for _, pattern := range credentials().embedded {
		for _, match := range credentialMatches(pattern, line) {
			value := textSpan{match[len(match)-2], match[len(match)-1]}
			isImage := strings.HasPrefix(line[value.end:], "@sha256:")
			if !isImage && !isHarmless(line[value.start:value.end]) {
				spans = append(spans, value)
			}
		}
	}
	return spans
}

// logins finds user:password@host without a scheme, as in the What= of a mount.
func logins(line string) (spans []textSpan) {
	if !strings.Contains(line, "@") {
		return nil
	}
	syntax := credentials()
	for _, match := range syntax.login.FindAllStringSubmatchIndex(line, -1) {
		if start, end := match[2], match[3]; !syntax.noLogin.MatchString(line[start:]) && !isHarmless(line[start:end]) {
			spans = append(spans, textSpan{start, end})
		}
	}
	return spans
}

func isHarmless(value string) bool {
	// The limit keeps a long line from being read again for each name in it. A shell expands nothing between single quotes.
	const longest = 512
	if len(value) > longest || strings.HasPrefix(value, "'$") {
		return false
	}
	value = strings.Trim(value, " \t\"',;")
	// Only the name tells the variable $TOKEN from the password $ecret.
	if variable := credentials().variable.FindStringSubmatch(value); variable != nil {
		return settingNames().credential.MatchString(variable[1])
	}
	return credentials().harmless.MatchString(value)
}

// HoldsCredential reports whether MaskCredentials would change a line of the text.
func HoldsCredential(text string) bool {
	for line := range strings.Lines(text) {
		if MaskCredentials(line) != line {
			return true
		}
	}
	return false
}
