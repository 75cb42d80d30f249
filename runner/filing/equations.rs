//! The one piece of linear algebra that fitting needs.

/// Solves `matrix · x = target` by Cholesky's method. The matrix is symmetric and positive
/// definite, and each row is given up to the diagonal.
pub(super) fn solve(mut matrix: Vec<Vec<f32>>, mut target: Vec<f32>) -> Vec<f32> {
    for place in 0..matrix.len() {
        let (above, rest) = matrix.split_at_mut(place);
        let row = &mut rest[0];
        for (column, earlier) in above.iter().enumerate() {
            row[column] = (row[column] - dot(&row[..column], earlier)) / earlier[column];
        }
        row[place] = (row[place] - dot(&row[..place], row)).max(1e-6).sqrt();
        target[place] = (target[place] - dot(&row[..place], &target)) / row[place];
    }
    for (place, row) in matrix.iter().enumerate().rev() {
        target[place] /= row[place];
        for column in 0..place {
            target[column] -= row[column] * target[place];
        }
    }
    target
}

/// Over the length of the shorter one.
pub(super) fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}
