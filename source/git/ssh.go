package git

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"

	"nodeperch.dev/perch/source/signature"
)

// sshTransport runs the server's programs over SSH.
type sshTransport struct {
	address  Address
	hostPort string
	config   *ssh.ClientConfig
	proxy    Proxy
}

func newSSH(address Address, credentials Credentials, proxy Proxy) (transport, error) {
	if len(credentials["identity"]) == 0 {
		return nil, errors.New("SSH needs a Secret with identity (a private key) and known_hosts")
	}
	key, err := signature.ParseSSHKey(credentials["identity"], credentials.text("password"))
	if err != nil {
		return nil, fmt.Errorf("identity: %w", err)
	}
	hostPort := net.JoinHostPort(address.URL().Hostname(), address.port())
	known, err := keysOfHost(credentials["known_hosts"], hostPort)
	if err != nil {
		return nil, err
	}
	return &sshTransport{address: address, hostPort: hostPort, proxy: proxy, config: &ssh.ClientConfig{
		User:              cmp.Or(address.user, credentials.text("username"), "git"),
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback:   known.check,
		HostKeyAlgorithms: known.algorithms(),
	}}, nil
}

// sshSession is a connection of its own. A server program answers one request, so each further request runs it again.
type sshSession struct {
	hangUp  context.CancelFunc
	client  *ssh.Client
	command string

	// These belong to the latest run.
	wait  func() error
	in    io.WriteCloser
	out   *bufio.Reader
	asked bool
}

func (t *sshTransport) start(ctx context.Context, program string) (_ session, _ io.Reader, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	c := &sshSession{hangUp: hangUp, command: t.address.command(program)}
	if c.client, err = t.connect(ctx); err == nil {
		err = c.run()
	}
	if err != nil {
		hangUp()
		return nil, nil, err
	}
	return c, c.out, nil
}

// connect opens a connection that lasts no longer than the context, wherever the server stalls.
func (t *sshTransport) connect(ctx context.Context) (*ssh.Client, error) {
	connection, err := t.dial(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = connection.Close() })
	secured, channels, requests, err := ssh.NewClientConn(connection, t.hostPort, t.config)
	if err != nil {
		return nil, explainHandshake(err)
	}
	return ssh.NewClient(secured, channels, requests), nil
}

func explainHandshake(err error) error {
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && mismatch.What == "host key" {
		return errors.New("the server has no key of a type that known_hosts lists for it; renew known_hosts with ssh-keyscan")
	}
	if strings.Contains(err.Error(), "unable to authenticate") { // The library has no type for it.
		return fmt.Errorf("%w: the server does not accept the key in identity; add its public half as a deploy key", ErrDenied)
	}
	return err
}

func (t *sshTransport) dial(ctx context.Context) (net.Conn, error) {
	through, err := t.proxy(ctx, t.address.URL())
	if err != nil {
		return nil, err
	}
	if through == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", t.hostPort)
	}
	dialer, _ := proxy.FromURL(through, proxy.Direct) // It fails for any scheme but SOCKS.
	socks, ok := dialer.(proxy.ContextDialer)
	if !ok {
		return nil, errors.New("SSH can only go through a socks5:// proxy")
	}
	return socks.DialContext(ctx, "tcp", t.hostPort)
}

func (c *sshSession) run() error {
	session, err := c.client.NewSession()
	if err != nil {
		return err
	}
	in, inErr := session.StdinPipe()
	out, outErr := session.StdoutPipe()
	stderr, stderrErr := session.StderrPipe()
	if err := cmp.Or(inErr, outErr, stderrErr, session.Start(c.command)); err != nil {
		return err
	}
	// A second call of the session's own Wait would never return.
	c.wait, c.in, c.out = sync.OnceValue(session.Wait), in, bufio.NewReader(out)
	// Git's answer starts with a length in four hex digits. A server that refuses sends nothing, or plain text.
	start, _ := c.out.Peek(4)
	if length, _ := hex.DecodeString(string(start)); len(length) != 2 {
		_ = in.Close()
		said, _ := io.ReadAll(io.LimitReader(stderr, maxServerMessage))
		return fmt.Errorf("the server does not open the repository; check the URL and the key's rights: %s", serverMessage(said))
	}
	return nil
}

func (c *sshSession) ask(_ context.Context, request io.Reader) (io.Reader, error) {
	if c.asked {
		if err := c.runAgain(); err != nil {
			return nil, err
		}
	}
	c.asked = true
	if _, err := io.Copy(c.in, request); err != nil {
		return nil, err
	}
	_ = c.in.Close() // It fails when the server has answered and gone already.
	return c.out, nil
}

// runAgain starts the program once more, and passes over the refs that it advertises.
func (c *sshSession) runAgain() error {
	_ = c.wait() // Some servers allow a connection only one program at a time.
	if err := c.run(); err != nil {
		return err
	}
	lines := pktline.NewScanner(&limitedReader{c.out, maxListingBytes, errListingTooLarge})
	for lines.Scan() {
		if len(lines.Bytes()) == 0 { // The flush packet ends the list.
			return nil
		}
	}
	return cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}

// close gives the server's program a moment to exit. Otherwise each poll would leave an error in the server's log.
func (c *sshSession) close() {
	defer c.hangUp()
	defer time.AfterFunc(time.Second, c.hangUp).Stop()
	_, _ = io.WriteString(c.in, "0000") // This says that the client wants no objects. After a request, the pipe is closed and the write is lost.
	_ = c.in.Close()
	_ = c.wait()
}

// maxServerMessage is how much of a server's message an error repeats.
const maxServerMessage = 512

// serverMessage puts a server's message on one line.
func serverMessage(said []byte) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(said[:min(len(said), maxServerMessage)]), "")), " ")
}
