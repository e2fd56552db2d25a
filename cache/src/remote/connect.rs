//! From a URL and environment variables to a client. Nothing here makes a request.

use std::{collections::BTreeMap, time::Duration};

use object_store::{
    ClientOptions, ObjectStore, RetryConfig, aws::AmazonS3Builder, gcp::GoogleCloudStorageBuilder,
    local::LocalFileSystem,
};
use url::Url;

/// Why a remote cannot be used at all.
#[derive(Debug)]
pub struct Refusal {
    pub message: String,
    pub hint: &'static str,
}

fn refusal(message: impl Into<String>, hint: &'static str) -> Refusal {
    Refusal { message: message.into(), hint }
}

/// Where a remote's credentials and settings come from.
pub struct Credentials {
    variables: BTreeMap<String, String>,
    from_instance: bool,
}

impl Credentials {
    /// With `from_instance`, the cloud's metadata service is asked if `variables` hold none.
    pub fn new(variables: impl IntoIterator<Item = (String, String)>, from_instance: bool) -> Self {
        let matters = |(name, value): &(String, String)| {
            !value.is_empty() && (Self::is_setting(name) || name == "HOME")
        };
        Self { variables: variables.into_iter().filter(matters).collect(), from_instance }
    }

    /// Whether the variable of this name is meant for a remote.
    pub fn is_setting(name: &str) -> bool {
        name.starts_with("AWS_") || name.starts_with("GOOGLE_")
    }

    fn has_any(&self, choices: &[&[&str]]) -> bool {
        let has = |name: &&str| self.variables.contains_key(*name);
        self.from_instance || choices.iter().any(|names| names.iter().all(has))
    }

    fn settings<K: std::str::FromStr>(&self, prefix: &str) -> impl Iterator<Item = (K, &String)> {
        let own = self.variables.iter().filter(move |(name, _)| name.starts_with(prefix));
        own.filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value)))
    }

    /// A server's answer may quote the request.
    pub(super) fn hide(&self, text: String) -> String {
        let is_secret = |name: &str| ["KEY", "TOKEN"].iter().any(|part| name.contains(part));
        let secrets = self.variables.iter().filter(|(name, _)| is_secret(name));
        secrets.fold(text, |text, (name, value)| text.replace(value, &format!("${name}")))
    }

    fn check_s3(&self) -> Result<(), Refusal> {
        if !self.has_any(&[
            &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
            &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
        ]) {
            return Err(refusal(
                "there are no credentials for s3://",
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; on a cloud machine that has a \
                 role, pass --instance-credentials",
            ));
        }
        let allows_http = self.variables.get("AWS_ALLOW_HTTP").is_some_and(|value| value == "true");
        let is_usable = |url: Url| {
            !has_secrets(&url) && (url.scheme() == "https" || url.scheme() == "http" && allows_http)
        };
        let mut endpoints =
            self.variables.iter().filter(|(name, _)| name.starts_with("AWS_ENDPOINT"));
        match endpoints.find(|(_, value)| !Url::parse(value).is_ok_and(is_usable)) {
            None => Ok(()),
            Some((name, _)) => Err(refusal(
                format!("{name} is not a plain https:// address"),
                "write https://HOST or https://HOST:PORT; for http://, also set AWS_ALLOW_HTTP=true",
            )),
        }
    }

    fn check_gcs(&self) -> Result<(), Refusal> {
        let login = |home| format!("{home}/.config/gcloud/application_default_credentials.json");
        let logged_in = self
            .variables
            .get("HOME")
            .is_some_and(|home| std::path::Path::new(&login(home)).exists());
        let choices: [&[&str]; 3] = [
            &["GOOGLE_APPLICATION_CREDENTIALS"],
            &["GOOGLE_SERVICE_ACCOUNT"],
            &["GOOGLE_SERVICE_ACCOUNT_KEY"],
        ];
        if logged_in || self.has_any(&choices) {
            return Ok(());
        }
        Err(refusal(
            "there are no credentials for gs://",
            "set GOOGLE_APPLICATION_CREDENTIALS or run `gcloud auth application-default login`; on \
             a cloud machine that has a service account, pass --instance-credentials",
        ))
    }
}

fn has_secrets(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some() || url.query().is_some()
}

/// A refusal does not repeat the text, which may hold a password.
pub(super) fn parse(text: &str) -> Result<Url, Refusal> {
    let is_known = |url: &Url| match url.scheme() {
        "s3" | "gs" => url.has_host() && url.port().is_none(),
        "file" => !url.has_host(),
        _ => false,
    };
    match Url::parse(text).ok().filter(|url| is_known(url) && url.fragment().is_none()) {
        Some(url) if has_secrets(&url) => Err(refusal(
            "a remote's URL holds no user, password or query",
            "give credentials as environment variables, such as AWS_ACCESS_KEY_ID",
        )),
        Some(url) => Ok(url),
        None => Err(refusal(
            "the remote is not a URL of a known kind",
            "write s3://BUCKET/FOLDER, gs://BUCKET/FOLDER or file:///ABSOLUTE/FOLDER",
        )),
    }
}

/// `patience` is how long the server may stay silent.
pub(super) fn client(
    url: &Url,
    credentials: &Credentials,
    patience: Duration,
) -> Result<Box<dyn ObjectStore>, Refusal> {
    // A model may take any time to arrive, as long as it keeps coming.
    let options = ClientOptions::new().with_timeout_disabled().with_read_timeout(patience);
    let retry = RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(24 * 3600),
        ..Default::default()
    };
    let bucket = url.host_str().unwrap_or_default();
    let built: object_store::Result<Box<dyn ObjectStore>> = match url.scheme() {
        "s3" => {
            credentials.check_s3()?;
            let builder = AmazonS3Builder::new().with_client_options(options).with_retry(retry);
            let settings = credentials.settings("AWS_");
            let builder =
                settings.fold(builder, |builder, (key, value)| builder.with_config(key, value));
            builder.with_bucket_name(bucket).build().map(|store| Box::new(store) as _)
        }
        "gs" => {
            credentials.check_gcs()?;
            let builder =
                GoogleCloudStorageBuilder::new().with_client_options(options).with_retry(retry);
            let settings = credentials.settings("GOOGLE_");
            let builder =
                settings.fold(builder, |builder, (key, value)| builder.with_config(key, value));
            builder.with_bucket_name(bucket).build().map(|store| Box::new(store) as _)
        }
        _ => Ok(Box::new(LocalFileSystem::new().with_fsync(true))),
    };
    built.map_err(|error| {
        refusal(credentials.hide(error.to_string()), "check the AWS_ or GOOGLE_ variables")
    })
}
