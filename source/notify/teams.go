package notify

import "strings"

// teamsMessage is the body that a workflow with the trigger "When a Teams webhook request is received" takes.
type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string       `json:"contentType"`
	Content     adaptiveCard `json:"content"`
}

type adaptiveCard struct {
	Schema  string          `json:"$schema"`
	Type    string          `json:"type"`
	Version string          `json:"version"`
	Body    []richTextBlock `json:"body"`
}

type richTextBlock struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Weight   string `json:"weight,omitempty"`
	FontType string `json:"fontType,omitempty"`
}

// teamsMessageOf uses only TextRuns, because Teams reads a TextBlock and a Fact as Markdown. A mention would need an entity
// in the card, and the card has none.
func teamsMessageOf(m Message) teamsMessage {
	card := adaptiveCard{Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.4"}
	add := func(run textRun) {
		// A card would replace {{DATE(...)}} and {{TIME(...)}} in any text.
		run.Type, run.Text = "TextRun", strings.NewReplacer("{{DATE", "{ {DATE", "{{TIME", "{ {TIME").Replace(run.Text)
		card.Body = append(card.Body, richTextBlock{"RichTextBlock", []textRun{run}})
	}
	add(textRun{Text: m.title(), Weight: "Bolder"})
	for _, paragraph := range m.paragraphs() {
		add(textRun{Text: paragraph})
	}
	add(textRun{Text: "Next: " + m.Command, FontType: "Monospace"})
	return teamsMessage{"message", []teamsAttachment{{"application/vnd.microsoft.card.adaptive", card}}}
}
