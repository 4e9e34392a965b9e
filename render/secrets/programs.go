package secrets

import "regexp"

const (
	// shellWord matches one word with its quotes.
	shellWord = `(?:"[^"]*"|'[^']*'|\S)+`
	// commandStart matches what comes before a program's name. It leaves out the folder of /etc/passwd, which is no program.
	commandStart = `(?:^|[\s"'=;&|(]|bin/)`
	// pipeInto matches a pipe up to the name of the program that reads it.
	pipeInto = `\s*\|\s*(?:(?:\S*bin/)?(?:sudo|chroot|nsenter|env)\s(?:[^|;&]*?\s)?)?(?:\S*bin/)?`
	// anyPasswd matches the programs that read passwords from their input.
	anyPasswd = `(?:ch|smb|ht|mk)?passwd`
)

// passwordInputs match a password that a shell gives to a program as its input. Each has the password as its last group.
func passwordInputs() []*regexp.Regexp {
	// The options of echo stay readable, and so does a format of printf that has no text of its own.
	const prints = `\b(?:echo|printf)\s+(?:-[neE]+\s+|["'](?:%s|\\+n)+["']\s+)*`
	return []*regexp.Regexp{
		regexp.MustCompile(prints + `(.+?)` + pipeInto + `(?:(?:smb|ht|mk)?passwd\b|[^|;&]*--password-stdin)`),
		regexp.MustCompile(`[\w}"']:(.+?)["']?` + pipeInto + `chpasswd`),
		regexp.MustCompile(`(?:` + commandStart + anyPasswd + `|--password-stdin)\b[^|;&<]*<<<\s*(` + shellWord + `)`),
	}
}

// snmpCredentials match the communities and pass phrases of snmpd.conf(5), which only their place in a line marks as secret.
func snmpCredentials() []*regexp.Regexp {
	// A directive starts its line, perhaps in a comment, or starts a string that a script writes.
	const start = `(?i)(?:^[\s#]*|["']|\becho\s+)`
	return []*regexp.Regexp{
		regexp.MustCompile(start + `(?:(?:r[ow]|trap)community6?|(?:authcommunity|trap2?sink|informsink)\s+\S+|` +
			`com2sec(?:6|unix)?(?:\s+-Cn\s+\S+)?\s+\S+\s+\S+)\s+(` + shellWord + `)`),
		regexp.MustCompile(start + `(?:createUser\s.*?\s(?:MD5|SHA[\d-]*)|trapsess\b.*?\s(?-i:-[cAX]))\s+(.+)`),
	}
}
