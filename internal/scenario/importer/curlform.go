package importer

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// curlFileTypes are all that curl knows by a file's extension.
var curlFileTypes = map[string]string{
	".gif": "image/gif", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".svg": "image/svg+xml",
	".txt": "text/plain", ".htm": "text/html", ".html": "text/html", ".pdf": "application/pdf", ".xml": "application/xml",
}

// partSetting finds the start of what may follow a part's content.
var partSetting = regexp.MustCompile(`(?i);\s*(type|filename|headers|encoder)=`)

// addPart takes the argument of -F or --form-string.
func (c *curlCommand) addPart(o pair) (err error) {
	name, content, hasName := strings.Cut(o.value, "=")
	if !hasName {
		return errors.New("curl's -F is written NAME=CONTENT")
	}
	if o.name == "form-string" {
		c.parts = append(c.parts, multipartPart{name: name, text: content})
		return nil
	}
	if name == "" || strings.HasPrefix(content, "(") {
		return errors.New("a part with no name, or with parts of its own, can't be imported")
	}
	p := multipartPart{name: name}
	path, isUpload := strings.CutPrefix(content, "@")
	path, isRead := strings.CutPrefix(path, "<")
	if !isUpload && !isRead {
		path = content
	}
	word, rest, wasQuoted := cutFormWord(path)
	switch {
	case isUpload && (word == "-" || strings.Contains(word, ",") && !wasQuoted):
		return errors.New("a part of several files, or from the standard input, can't be imported")
	case isUpload:
		p.path, p.fileName = word, new(filepath.Base(word))
	case isRead:
		p.text, err = readInlined(word)
	default:
		p.text = word
	}
	err = cmp.Or(err, p.takeSettings(rest))
	if err != nil {
		return err
	}
	if p.contentType == "" && p.fileName != nil {
		p.contentType = curlFileTypes[strings.ToLower(filepath.Ext(*p.fileName))]
	}
	if p.contentType == "" && isUpload {
		p.contentType = cmp.Or(curlFileTypes[strings.ToLower(filepath.Ext(word))], "application/octet-stream")
	}
	c.parts = append(c.parts, p)
	return nil
}

// takeSettings reads what follows a part's content, from its first semicolon.
func (p *multipartPart) takeSettings(text string) error {
	for strings.TrimRight(text, "; ") != "" {
		m := partSetting.FindStringSubmatch(text)
		if m == nil || !strings.HasPrefix(text, m[0]) {
			return errors.New(`curl drops what follows a semicolon in -F; put the value in double quotes, or use --form-string`)
		}
		text = text[len(m[0]):]
		switch setting := strings.ToLower(m[1]); setting {
		case "filename":
			var name string
			name, text, _ = cutFormWord(text)
			p.fileName = &name
		case "type":
			// A type has parameters of its own, such as a charset.
			end := len(text)
			if next := partSetting.FindStringIndex(text); next != nil {
				end = next[0]
			}
			p.contentType, text = strings.TrimSpace(text[:end]), text[end:]
		default:
			return fmt.Errorf("the setting %s= of curl's -F can't be imported", setting)
		}
	}
	return nil
}

// cutFormWord reads text in double quotes, or else up to a semicolon.
func cutFormWord(text string) (word, rest string, wasQuoted bool) {
	text = strings.TrimLeft(text, " \t")
	if strings.HasPrefix(text, `"`) {
		var inside strings.Builder
		for i := 1; i < len(text); i++ {
			if text[i] == '"' {
				return inside.String(), strings.TrimLeft(text[i+1:], " \t"), true
			}
			if strings.HasPrefix(text[i:], `\"`) || strings.HasPrefix(text[i:], `\\`) {
				i++
			}
			inside.WriteByte(text[i])
		}
	}
	end := strings.IndexByte(text+";", ';')
	return strings.TrimRight(text[:end], " \t"), text[end:], false
}
