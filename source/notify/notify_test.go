package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// historyOf reads entries such as a1:Waiting/AwaitingApproval, which is commit a1 with digest a. A plus marks a notice, and
// +Promote is a request. A guard's change g, which has no commit, is -g, and an idle guard is -.
func historyOf(text string) (history []v1alpha1.Transition) {
	for word := range strings.FieldsSeq(text) {
		var entry v1alpha1.Transition
		if word[0] == '+' {
			entry.Kind, word = v1alpha1.TransitionNotice, word[1:]
		}
		if commit, state, isStep := strings.Cut(word, ":"); isStep {
			phase, reason, _ := strings.Cut(state, "/")
			entry.Revision, entry.Digest, entry.Phase, entry.Reason = commit, commit[:1], v1alpha1.Phase(phase), reason
			if digest, guards := strings.CutPrefix(commit, "-"); guards {
				entry.Revision, entry.Digest = "", digest
			}
		} else {
			entry.Request = &v1alpha1.Request{Action: v1alpha1.RequestAction(word)}
			entry.Revision = history[len(history)-1].Revision
		}
		if entry.Phase == v1alpha1.PhaseRejected {
			entry.Digest, entry.Reason = "", v1alpha1.ReasonRejected
		} else if n := len(history); entry.Reason == v1alpha1.ReasonSuspended {
			entry.Digest = history[n-1].Digest
		}
		history = append(history, entry)
	}
	return history
}

func TestWhichEntriesAreSent(t *testing.T) {
	const approval = "a1:Waiting/AwaitingApproval "
	for _, c := range []struct {
		history, want string
		events        []v1alpha1.NotificationEvent
	}{
		{history: "a1:Canary a1:Soaking " + approval + "+Promote a1:Promoting a1:Complete", want: "a1:AwaitingApproval a1:Complete"},
		{history: approval + "+Promote " + approval + "a2:Waiting/AwaitingApproval", want: "a1:AwaitingApproval a1:AwaitingApproval"},
		{history: "a1:Complete a2:Complete +Suspend a2:Waiting +Resume a2:Complete +a2:Complete", want: "a1:Complete"},
		{history: "a1:Complete b1:Rejected b2:Rejected b2:Waiting/Suspended b2:Rejected a2:Complete", want: "a1:Complete b1:Rejected b2:Rejected a2:Complete"},
		{history: "a1:Canary +b1:Rejected a1:RollingBack a1:RolledBack", want: "b1:Rejected a1:RolledBack"},
		{history: "a1:Canary +b1:Rejected a1:Complete b1:Rejected", want: "b1:Rejected a1:Complete"},
		{history: "b1:Rejected b1:Canary b1:Rejected", want: "b1:Rejected b1:Rejected"},
		{history: "b1:Complete c1:Rejected +Rollback a1:Canary b1:RolledBack/Pinned c1:Rejected", want: "b1:Complete c1:Rejected b1:RolledBack"},
		{history: "a1:Waiting/UpstreamFailed a2:Waiting/UpstreamFailed a2:Waiting/Suspended a2:Waiting/UpstreamFailed", want: "a1:Stalled"},
		{history: "a1:Waiting/WindowTooShort a1:Waiting/WindowClosed a1:Waiting/WindowTooShort a1:Waiting/InvalidSchedule", want: "a1:Stalled a1:Stalled a1:Stalled"},
		{history: "a1:Complete a1:Complete/UnknownPool a1:Complete a1:Complete/WriteRefused a1:Complete", want: "a1:Complete a1:Stalled a1:Stalled"},
		{history: "a1:Complete -g:Waiting/AwaitingApproval +Promote -g:Canary -g:Complete a2:Complete", want: "a1:Complete :AwaitingApproval :Complete"},
		{history: "a1:RolledBack -g:Canary -g:Complete a1:RolledBack", want: "a1:RolledBack :Complete"},
		{history: "a1:Complete -g:Canary -g:Halted a1:Complete", want: "a1:Complete :Halted a1:Complete"},
		{history: "-g:Complete -g:Waiting/ClusterUpgrading -:Complete -h:Waiting -:Complete", want: ":Complete"},
		{history: "-g:Canary -g:RollingBack -g:Halted -:Complete", want: ":Halted :Complete"},
		{history: "a1:Halted a1:Halted/NodeLost +Retry a1:Halted/NodeLost", want: "a1:Halted a1:NodeLost a1:NodeLost"},
		{history: "a1:Halted/NodeLost a1:Complete", want: "a1:NodeLost", events: []v1alpha1.NotificationEvent{v1alpha1.EventHalted}},
		{history: "a1:Canary +Abort +a1:Complete a1:Complete", want: "a1:Progress a1:Requested a1:Notice",
			events: []v1alpha1.NotificationEvent{v1alpha1.EventProgress, v1alpha1.EventRequested, v1alpha1.EventNotice}},
	} {
		var got []string
		history := historyOf(c.history)
		for i, entry := range history {
			if Wants(v1alpha1.Notification{Events: c.events}, history[:i+1]) {
				got = append(got, fmt.Sprint(entry.Revision, ":", eventOf(entry)))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", c.history, got, c.want)
		}
	}
}

func TestMessagesNameTheChangeAndTheNextCommand(t *testing.T) {
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "nodes"}}
	rollout.Status.Digest, rollout.Status.Subject = "g", "KubeletConfig pods"
	for entry, want := range map[string]string{
		"-g:Waiting/AwaitingApproval": "waits for approval, digest g: KubeletConfig pods; perch promote nodes --digest g",
		"-g:Halted":                   "has halted, digest g: KubeletConfig pods; perch retry nodes --digest g",
		"-g:Complete":                 "is complete, digest g: KubeletConfig pods; perch history nodes",
		"-:Complete/UnknownPool":      "is stalled; perch status nodes",
		"a1:RolledBack":               "has rolled back, commit a1; perch retry nodes --digest a",
		"a1:RolledBack/Pinned":        "has rolled back, commit a1; perch status nodes",
	} {
		m := MessageOf("prod", rollout, historyOf(entry)[0])
		_, title, _ := strings.Cut(m.title(), "Rollout nodes on prod ")
		_, about, _ := strings.Cut(m.paragraphs()[0], " UTC")
		if got := title + about + "; " + m.Command; got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}

func direct(context.Context, *url.URL) (*url.URL, error) { return nil, nil }

func secretOf(pairs ...string) map[string][]byte {
	secret := map[string][]byte{}
	for i := 0; i < len(pairs); i += 2 {
		secret[pairs[i]] = []byte(pairs[i+1])
	}
	return secret
}

// send returns the body and the signature that a server receives, and the error that its answer leads to.
func send(t *testing.T, kind v1alpha1.NotificationType, message Message, status int, answer string, keys ...string) (body, signature string, _ error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body, signature = string(data), r.Header.Get("X-Signature")
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	defer server.Close()
	channel, err := NewChannel(kind, secretOf(append(keys, "address", "\ufeff"+server.URL+"/hook \r\n")...), direct)
	if err != nil {
		t.Fatal(err)
	}
	err = channel.Send(t.Context(), message)
	return body, signature, err
}

func awaiting(subject, cause string) Message {
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "nodes", UID: "uid"}}
	rollout.Status.Revision, rollout.Status.Digest, rollout.Status.Subject = "3f2a9c1d", "d1", subject
	return MessageOf("prod", rollout, v1alpha1.Transition{
		Sequence: 7, Time: metav1.NewTime(time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)), Revision: "3f2a9c1d", Digest: "d1",
		Phase: v1alpha1.PhaseWaiting, Reason: v1alpha1.ReasonAwaitingApproval, Message: cause,
	})
}

func wantJSON(t *testing.T, got, want string) {
	t.Helper()
	var gotValue, wantValue any
	if errGot, errWant := json.Unmarshal([]byte(got), &gotValue), json.Unmarshal([]byte(want), &wantValue); errGot != nil || errWant != nil {
		t.Fatal(errGot, errWant)
	}
	if diff := cmp.Diff(wantValue, gotValue); diff != "" {
		t.Error(diff)
	}
}

func TestTextStaysText(t *testing.T) {
	message := awaiting("<!channel> @here & [x](/y) {{DATE(2027-01-01T00:00:00Z)}}\u202e", "<at>all</at>\n*two*")
	body, _, _ := send(t, v1alpha1.NotifySlack, message, http.StatusOK, "ok")
	wantJSON(t, body, `{"text": "⏸️ Rollout nodes on prod waits for approval", "blocks": [
		{"type": "section", "text": {"type": "mrkdwn", "text": "*⏸️ Rollout nodes on prod waits for approval*"}},
		{"type": "section", "text": {"type": "plain_text",
			"text": "2027-03-01 12:00:00 UTC, commit 3f2a9c1: &lt;!channel&gt; @here &amp; [x](/y) {{DATE(2027-01-01T00:00:00Z)}}\ufffd"}},
		{"type": "section", "text": {"type": "plain_text", "text": "&lt;at&gt;all&lt;/at&gt;\n*two*"}},
		{"type": "section", "text": {"type": "mrkdwn", "text": "Next: \u0060perch promote nodes --digest d1\u0060"}}]}`)

	body, _, _ = send(t, v1alpha1.NotifyTeams, message, http.StatusAccepted, "")
	wantJSON(t, body, `{"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": {
		"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.4", "body": [
		{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "⏸️ Rollout nodes on prod waits for approval", "weight": "Bolder"}]},
		{"type": "RichTextBlock", "inlines": [{"type": "TextRun",
			"text": "2027-03-01 12:00:00 UTC, commit 3f2a9c1: <!channel> @here & [x](/y) { {DATE(2027-01-01T00:00:00Z)}}\ufffd"}]},
		{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "<at>all</at>\n*two*"}]},
		{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "Next: perch promote nodes --digest d1", "fontType": "Monospace"}]}]}}]}`)
}

func TestAMessageFitsTheServicesLimits(t *testing.T) {
	for _, filler := range []string{"&", "😀", "x", " ", "\x00"} {
		message := awaiting(strings.Repeat(filler, 50_000), strings.Repeat(filler, 50_000))
		for _, block := range slackMessageOf(message).Blocks {
			if length := utf8.RuneCountInString(block.Text.Text); length == 0 || length > 3000 {
				t.Errorf("%q: a section has %d characters", filler, length)
			}
		}
		if body, _ := json.Marshal(teamsMessageOf(message)); len(body) > 28_000 {
			t.Errorf("%q: a card has %d bytes", filler, len(body))
		}
	}
}

func TestAChangeWithoutACommitIsNamedByItsDigest(t *testing.T) {
	message := awaiting("", "waits")
	message.Revision = ""
	if got := message.paragraphs()[0]; got != "2027-03-01 12:00:00 UTC, digest d1" {
		t.Error(got)
	}
}

func TestAWebhookGetsASignedBody(t *testing.T) {
	body, signature, err := send(t, v1alpha1.NotifyWebhook, awaiting("Set NTP", "waits"), http.StatusNoContent, "", "token", "s3cret\n")
	const want = `{"id":"uid-7","event":"AwaitingApproval","time":"2027-03-01T12:00:00Z","cluster":"prod","rollout":"nodes","revision":"3f2a9c1d",` +
		`"subject":"Set NTP","digest":"d1","phase":"Waiting","reason":"AwaitingApproval","message":"waits","command":"perch promote nodes --digest d1"}`
	// The signature is what `openssl dgst -sha256 -hmac s3cret` makes of that body.
	if err != nil || body != want || signature != "sha256=8ffe7ebfd2b02b64596db79b9e4e9bf02f7470aa294c871a53a3b564d0f00c52" {
		t.Errorf("got %s with the signature %s (%v)", body, signature, err)
	}
	if _, signature, _ := send(t, v1alpha1.NotifyWebhook, Message{}, http.StatusOK, ""); signature != "" {
		t.Errorf("got the signature %s without a token", signature)
	}
}

func TestSlacksRefusals(t *testing.T) {
	for _, c := range []struct {
		status       int
		answer, want string
	}{
		{http.StatusGone, "channel_is_archived", "the server answers HTTP 410 Gone (channel_is_archived); put the address of a working incoming webhook into the Secret"},
		{http.StatusBadRequest, "s3cret", "the server answers HTTP 400 Bad Request"},
		{http.StatusOK, `{"ok":false,"error":"not_authed"}`, "the server answers HTTP 200 OK, but refuses the message; the address must be that of an incoming webhook, not of Slack's Web API"},
	} {
		if _, _, err := send(t, v1alpha1.NotifySlack, Message{}, c.status, c.answer); fmt.Sprint(err) != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

// The addresses are only read, and never contacted.
func TestSecrets(t *testing.T) {
	const address = "https://chat.example.com/s3cret"
	for _, c := range []struct {
		kind v1alpha1.NotificationType
		keys []string
		want string
	}{
		{v1alpha1.NotifyWebhook, []string{"address", "http://relay.ops.svc.cluster.local:8080/s3cret"}, "<nil>"},
		{v1alpha1.NotifyWebhook, []string{"address", "http://relay.svc.example.com/s3cret"}, "plain HTTP"},
		{v1alpha1.NotifyWebhook, []string{"address", address, "token", "\n"}, "token is empty"},
		{v1alpha1.NotifyWebhook, []string{"address", address, "ca.crt", "s3cret"}, "no PEM certificate"},
		{v1alpha1.NotifyTeams, []string{"address", "chat.example.com/s3cret"}, "starts with https://"},
		{v1alpha1.NotifyTeams, nil, "address must hold"},
		{v1alpha1.NotifySlack, []string{"Address", address, "token", "s3cret"}, "does not use Address, token"},
	} {
		if _, err := NewChannel(c.kind, secretOf(c.keys...), direct); !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%v: got %v, want %q and no value", c.keys, err, c.want)
		}
	}
}
