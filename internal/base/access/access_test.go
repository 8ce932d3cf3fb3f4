package access

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyLoopbackIsOpenByDefault(t *testing.T) {
	for _, listen := range []string{"127.0.0.1:80", "127.9.9.9:80", "[::1]:80", "LocalHost:80"} {
		assert.NoError(t, Policy{Listen: listen}.Check(), listen)
	}
	for _, listen := range []string{":80", "0.0.0.0:80", "[::]:80", "192.0.2.1:80", "localhost.example:80"} {
		assert.ErrorContains(t, Policy{Listen: listen}.Check(), "http.tokens", listen)
		assert.NoError(t, Policy{Listen: listen, Insecure: true}.Check())
		assert.NoError(t, Policy{Listen: listen, Tokens: Tokens{Read: "r"}}.Check())
	}
}
