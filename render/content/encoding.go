package content

import "strings"

// checkEncoding finds what editors and shells on Windows put at the start of a file, and reports whether the file can be read on.
// It is for the programs that read plain lines. The checkers of other formats tell a byte order mark themselves.
func (c *checker) checkEncoding(f *file) (readable bool) {
	if !matchesAny(f.Path, "/etc/sysctl.conf", "/etc/sysctl.d/*", "/etc/modprobe.d/*", "/etc/modules-load.d/*", "/etc/tmpfiles.d/*", "/etc/udev/rules.d/*",
		"/etc/audit/rules.d/*", "/etc/chrony.conf", "/etc/sudoers", "/etc/sudoers.d/*", sshdConfig, sshdConfig+".d/*") {
		return true
	}
	const fix = "save it as UTF-8 without a byte order mark"
	switch t, _ := f.text(); {
	case strings.HasPrefix(t.data, "\xff\xfe") || strings.HasPrefix(t.data, "\xfe\xff"):
		c.refuse(textEncodingCheck, t.spot(1, ""), "the file is UTF-16, which its program cannot read", fix)
		return false
	case strings.HasPrefix(t.data, byteOrderMark) && matchesAny(f.Path, sshdConfig, sshdConfig+".d/*.conf"):
		c.refuse(textEncodingCheck, t.spot(1, ""), "the file starts with a byte order mark, so sshd does not start", fix)
		return false
	case strings.HasPrefix(t.data, byteOrderMark):
		c.warn(textEncodingCheck, t.spot(1, ""), "the file starts with a byte order mark, which its program takes for part of the first line", fix)
		t.data = strings.TrimPrefix(t.data, byteOrderMark) // The other checks would report that line a second time.
	}
	return true
}
