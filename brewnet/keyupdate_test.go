package brewnet_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"encoding/hex"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

// Package tls never starts a key update. So these tests take a client's secrets
// from its key log, and speak the record layer of RFC 8446 themselves.

const (
	handshakeRecord = 22
	dataRecord      = 23
)

var (
	updateRequest = []byte{24, 0, 0, 1, 1}
	updateAnswer  = []byte{24, 0, 0, 1, 0}
)

// trafficKeys protect one direction with TLS_AES_128_GCM_SHA256.
type trafficKeys struct {
	secret, iv []byte
	aead       cipher.AEAD
	records    uint64
}

func expandLabel(secret []byte, label string, size int) []byte {
	label = "tls13 " + label
	info := slices.Concat([]byte{0, byte(size), byte(len(label))}, []byte(label), []byte{0})
	return must(hkdf.Expand(sha256.New, secret, string(info), size))
}

func keysOf(secret []byte) trafficKeys {
	aead := must(cipher.NewGCM(must(aes.NewCipher(expandLabel(secret, "key", 16)))))
	return trafficKeys{secret: secret, iv: expandLabel(secret, "iv", 12), aead: aead}
}

func (k *trafficKeys) update() { *k = keysOf(expandLabel(k.secret, "traffic upd", sha256.Size)) }

func (k *trafficKeys) nextNonce() []byte {
	nonce := binary.BigEndian.AppendUint64(make([]byte, 4), k.records)
	k.records++
	subtle.XORBytes(nonce, nonce, k.iv)
	return nonce
}

// A recordClient is a TLS 1.3 client whose handshake is over. Its calls block.
type recordClient struct {
	net.Conn
	in, out trafficKeys
	answers int // to its requests for a key update
}

// recordPair returns such a client and the server's end, or nil on a processor for
// which package tls prefers another cipher.
func recordPair(t *rig, f *brew.Fiber) (*recordClient, *brewnet.Conn) {
	var keyLog bytes.Buffer
	config := tlsConfig.Clone()
	config.KeyLogWriter = &keyLog
	l := t.listener(f)
	var secure *tls.Conn
	offWorker(f, func() { secure = must(tls.Dial("tcp", l.Addr().String(), config)) })
	client := &recordClient{Conn: closing(f, secure.NetConn())}
	if secure.ConnectionState().CipherSuite != tls.TLS_AES_128_GCM_SHA256 {
		t.Log("the handshake did not choose AES")
		return nil, nil
	}
	secrets := map[string][]byte{}
	for line := range strings.Lines(keyLog.String()) {
		fields := strings.Fields(line)
		secrets[fields[0]] = must(hex.DecodeString(fields[2]))
	}
	client.in, client.out = keysOf(secrets["SERVER_TRAFFIC_SECRET_0"]), keysOf(secrets["CLIENT_TRAFFIC_SECRET_0"])
	return client, closing(f, must(l.Accept(f)))
}

func (c *recordClient) seal(kind byte, content []byte) []byte {
	header := binary.BigEndian.AppendUint16([]byte{dataRecord, 3, 3}, uint16(len(content)+1+c.out.aead.Overhead()))
	return c.out.aead.Seal(slices.Clone(header), c.out.nextNonce(), append(slices.Clone(content), kind), header)
}

// updateAndSend asks for a key update, and sends text under its new key.
func (c *recordClient) updateAndSend(text string) error {
	request := c.seal(handshakeRecord, updateRequest)
	c.out.update()
	_, err := c.Write(append(request, c.seal(dataRecord, []byte(text))...))
	return err
}

// receive returns the data of the next record, which may be none.
func (c *recordClient) receive() []byte {
	header := make([]byte, 5)
	must(io.ReadFull(c, header))
	record := make([]byte, binary.BigEndian.Uint16(header[3:]))
	must(io.ReadFull(c, record))
	record = must(c.in.aead.Open(nil, c.in.nextNonce(), record, header))
	content, kind := record[:len(record)-1], record[len(record)-1]
	if kind == dataRecord {
		return content
	}
	if bytes.Equal(content, updateAnswer) {
		c.answers++
		c.in.update()
	}
	return nil
}

func (c *recordClient) receiveBytes(n int) (data []byte) {
	for len(data) < n {
		data = append(data, c.receive()...)
	}
	return data
}

func TestKeyUpdatesAreAnsweredWithoutAWrite(t *testing.T) {
	on(t, []path{tlsPath}, func(t *rig, f *brew.Fiber) {
		client, server := recordPair(t, f)
		if client == nil {
			return
		}
		for round := 1; round <= 3; round++ {
			testkit.NoError(t, client.updateAndSend("ping"))
			t.expect(f, server, "ping")
			offWorker(f, func() {
				for client.answers < round {
					client.receive()
				}
			})
			t.send(f, server, "pong")
			offWorker(f, func() { testkit.Equal(t, string(client.receiveBytes(4)), "pong") })
		}
	})
}

func TestKeyUpdatesBesideAStalledWriter(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		on(t, []path{tlsPath}, func(t *rig, f *brew.Fiber) {
			client, server := recordPair(t, f)
			if client == nil {
				return
			}
			write := start(f, writeFlood, server, placed)
			for range 3 {
				t.settle(f)
				testkit.NoError(t, client.updateAndSend("ping"))
				t.expect(f, server, "ping")
			}
			offWorker(f, func() { testkit.Equal(t, bytes.Equal(client.receiveBytes(len(flood)), flood), true) })
			testkit.NoError(t, write())
			testkit.Equal(t, client.answers, 3)
		})
	})
}

func TestUnreadAnswersToKeyUpdatesAreBounded(t *testing.T) {
	on(t, []path{tlsPath}, func(t *rig, f *brew.Fiber) {
		client, server := recordPair(t, f)
		if client == nil {
			return
		}
		t.timesOut(f, func() error { return writeFlood(f, server) })
		go func() {
			for client.updateAndSend("x") == nil {
			}
		}()
		_, err := io.Copy(io.Discard, server.Stream(f))
		if err == nil || !strings.Contains(err.Error(), "does not read the answers") {
			t.Errorf("reading ended with %v", err)
		}
	})
}
