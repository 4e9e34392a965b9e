package notify

import (
	"fmt"
	"strings"

	"nodeperch.dev/perch/source/internal/webapi"
)

// maxSlackText is how many characters the text of a section may have.
const maxSlackText = 3000

type slackMessage struct {
	// Text is what a phone's notification shows.
	Text   string       `json:"text"`
	Blocks []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// slackMessageOf puts all that others have written into plain_text, in which Slack looks for no mention, link or markup.
func slackMessageOf(m Message) slackMessage {
	section := func(kind, text string) slackBlock {
		return slackBlock{"section", slackText{kind, escapeForSlack(text)}}
	}
	blocks := []slackBlock{section("mrkdwn", "*"+m.title()+"*")}
	for _, paragraph := range m.paragraphs() {
		blocks = append(blocks, section("plain_text", paragraph))
	}
	return slackMessage{m.title(), append(blocks, section("mrkdwn", "Next: `"+m.Command+"`"))}
}

// escapeForSlack replaces the three characters that Slack reserves, and ends the text before the limit, never inside an entity.
func escapeForSlack(text string) string {
	var escaped strings.Builder
	replacer := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	for _, r := range text {
		if escaped.Len() > maxSlackText-len("&amp;…") {
			return escaped.String() + "…"
		}
		escaped.WriteString(replacer.Replace(string(r)))
	}
	return escaped.String()
}

// slackRefusal adds Slack's error code to a failure, if it is one that Slack documents. Nothing else of the answer is quoted.
func slackRefusal(answer webapi.Answer, err error) error {
	code := answer.Says("invalid_token", "no_service", "no_active_hooks", "no_team", "team_disabled", "channel_not_found", "channel_is_archived",
		"action_prohibited", "posting_to_general_channel_denied")
	switch {
	case err != nil && code != "":
		return fmt.Errorf("%w (%s); put the address of a working incoming webhook into the Secret", err, code)
	case err == nil && answer.Says(`"ok":false`) != "":
		return fmt.Errorf("%w, but refuses the message; the address must be that of an incoming webhook, not of Slack's Web API", answer)
	}
	return err
}
