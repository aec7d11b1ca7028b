//! Why the backends could not start.

#[derive(Debug, thiserror::Error)]
pub enum BackendError {
    #[error("{setting} holds the unknown placeholder {placeholder}; the known ones are {known}")]
    Placeholder { setting: String, placeholder: String, known: String },
    #[error("the service {name:?} {problem}")]
    Service { name: String, problem: String },
    #[error("cannot listen on loopback: {0}")]
    Listen(#[from] std::io::Error),
}
