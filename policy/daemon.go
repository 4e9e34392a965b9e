package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
)

// The daemon retries a failed update five times in its first minute.
const repeatedErrorTimeout = time.Minute

// SelfRescueTimeout returns when an armed node restores itself. That comes after Perch has failed the node and sent it back.
func SelfRescueTimeout(nodeTimeout time.Duration) time.Duration { return nodeTimeout + 30*time.Second }

// RefusesDisk reports whether the node's daemon has found a disk that does not match its config. The daemon then ignores
// desiredConfig, and the node does not recover by itself.
func RefusesDisk(node *corev1.Node) bool {
	return strings.Contains(DaemonError(node), "unexpected on-disk state")
}

// RefusedConfig returns the rendered config that the node's daemon has compared with the disk in vain. It is "" for any other
// error, and on a layered node, whose daemon names the image.
func RefusedConfig(node *corev1.Node) string {
	match := regexp.MustCompile(`unexpected on-disk state validating against (rendered-[^ :/]+): `).FindStringSubmatch(DaemonError(node))
	if match == nil {
		return ""
	}
	return match[1]
}

// IsWriteError reports whether an error of the daemon comes from writing a config, or from restarting a service for it. The
// daemon leaves such an update half done, and meets the same error each time that it tries.
func IsWriteError(daemonError string) bool {
	return slices.ContainsFunc([]string{
		"error enabling unit", "error disabling unit", "could not write systemd unit", "failed to retrieve file ownership", "failed to create directory",
		"could not apply update: restarting", "could not apply update: reloading",
	}, func(text string) bool { return strings.Contains(daemonError, text) })
}

// DaemonError returns the error of a Degraded node on one line, or "".
func DaemonError(node *corev1.Node) string {
	if !Degraded(node) {
		return ""
	}
	// systemctl lists each link that it has made before it says what failed.
	reason := regexp.MustCompile(`(Created symlink|Removed) .*\n`).ReplaceAllString(node.Annotations[machineconfig.Reason], "")
	lines := strings.Split(reason, "\n")
	// Of the later lines only a program's own errors are kept, because the daemon may quote a file there.
	isError := regexp.MustCompile(`^(Failed to |error: |Job for )`).MatchString
	kept := slices.Concat(lines[:1], slices.DeleteFunc(lines[1:], func(line string) bool { return !isError(line) }))
	return fmt.Sprintf("%.600s", strings.TrimSpace(strings.Join(kept, " ")))
}

// daemonState describes a node that is not in service. The first error of its update, if there was one, says more than the last.
func daemonState(node *corev1.Node, firstError string) string {
	switch {
	case Degraded(node) && firstError != "":
		return fmt.Sprintf("%s (%s)", node.Annotations[machineconfig.State], firstError)
	case Degraded(node):
		return fmt.Sprintf("%s (%s)", node.Annotations[machineconfig.State], DaemonError(node))
	case !Ready(node):
		return "NotReady"
	default:
		return "updating"
	}
}
