package token

import (
	"context"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/weighvane/weighvane/stream"
)

// AWS says whose IAM identity signs the tokens for Amazon MSK.
type AWS struct {
	Region          string `json:"region"`
	AccessKeyID     string `json:"access_key_id"`
	SecretAccessKey string `json:"secret_access_key"`
	SessionToken    string `json:"session_token"`
	// DefaultCredentials lets AWS's library look for an identity, which may ask the host's metadata
	// service. It must be asked for, so that keys which are empty by mistake never lead to another identity.
	DefaultCredentials bool `json:"default_credentials"`
}

// roleTokenLife is short because a role's keys may expire before the 15 minutes that a token states.
const roleTokenLife = 2 * time.Minute

// Source signs locally, and with keys of its own contacts nobody.
func (a *AWS) Source() Source {
	return cached(func(ctx context.Context) (stream.Token, time.Time, error) {
		if a.DefaultCredentials {
			value, _, err := signer.GenerateAuthToken(ctx, a.Region)
			return stream.Token{Value: value}, time.Now().Add(roleTokenLife), err
		}
		keys := credentials.NewStaticCredentialsProvider(a.AccessKeyID, a.SecretAccessKey, a.SessionToken)
		value, expires, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, a.Region, keys)
		return stream.Token{Value: value}, time.UnixMilli(expires), err
	})
}
